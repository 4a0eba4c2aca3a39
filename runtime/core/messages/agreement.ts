// Says whether a prediction was right. Audits, evidence, drift tests and evaluations all ask here.
import { turnKey } from './identity.js';
import type { Turn } from './message.js';

/** `unknown` means that the run has not yet shown what the model does. */
export type TurnAgreement = 'agree' | 'differ' | 'unknown';

export function compareTurns(predicted: Turn, answered: Turn | undefined): TurnAgreement {
  if (!answered) return 'unknown';
  return turnKey(predicted) === turnKey(answered) ? 'agree' : 'differ';
}
