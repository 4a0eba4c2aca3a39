// Says whether a prediction was right. Audits, evidence, drift tests and evaluations all ask here.
import { guessEffect, type Kind } from '../effect.js';
import { callKey, turnKey } from './identity.js';
import type { Turn } from './message.js';

/** `unknown` means that the run has not yet shown what the model does. */
export type TurnAgreement = 'agree' | 'differ' | 'unknown';

/** Whether two turns with the same calls make them in an order that does the same. Only reads can change places. */
export function agreeInOrder(predicted: Turn, answered: Turn, kind?: Kind): boolean {
  if (predicted.calls.map(callKey).join() === answered.calls.map(callKey).join()) return true;
  return kind ? kind !== 'write' : answered.calls.every(({ name }) => guessEffect({ name }).kind !== 'write');
}

/** `kind` is that of the predicted turn. Without it the tools are judged by their names. */
export function compareTurns(predicted: Turn, answered: Turn | undefined, kind?: Kind): TurnAgreement {
  if (!answered) return 'unknown';
  return turnKey(predicted) === turnKey(answered) && agreeInOrder(predicted, answered, kind) ? 'agree' : 'differ';
}
