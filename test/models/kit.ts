// Compiles chains from scripted histories, with no daemon and no store.
import { assignTasks, type Case } from '../../models/case.js';
import { type Evidence, NO_EVIDENCE } from '../../models/learn/evidence.js';
import { type Agent, type ChainData, learn as learnChains } from '../../models/learn/learn.js';
import { seeded } from '../../models/training/descent.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { parseProgram, stringifyProgram } from '../../runtime/core/chain/chain-file.js';
import type { Config } from '../../runtime/core/config.js';
import { predict } from '../../runtime/core/guard/predict.js';
import { turnKey } from '../../runtime/core/messages/identity.js';
import type { Turn } from '../../runtime/core/messages/message.js';
import { policyFor, poolOf, proseIn, termsOf } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { readWire, request, sceneOf, type WireMessage } from '../runtime/kit.js';

export const random = seeded(20_011);
export const int = (low: number, high: number) => low + Math.floor(random() * (high - low + 1));
export const pick = <T>(items: readonly T[]) => items[int(0, items.length - 1)];
export const name = () =>
  pick([...'BDGKLMNPRSTV']) + Array.from({ length: 3 }, () => pick([...'aeiou']) + pick([...'klmnrst'])).join('');

/** Fills each choice, written as {a|b}, from the innermost out. */
export function worded(pattern: string): string {
  const filled = pattern.replace(/\{([^{}]*)\}/g, (_, choices) => pick(choices.split('|')));
  return filled === pattern ? filled : worded(filled);
}

/** A history that ends in the model's answer. */
export type Script = () => WireMessage[];

let made = 0;
export function caseOf(messages: WireMessage[], template?: string[]): Case {
  const context = sceneOf(request(messages.slice(0, -1)), template);
  const turn = readWire(request(messages)).messages.at(-1) as Turn;
  const opening = context.prompt.text + context.userMessages[0]?.text;
  made += 1;
  return { seq: made, run: `r${made}`, opening, task: opening, weight: 1, context, turn, key: turnKey(turn) };
}

export const casesOf = (script: Script, length: number, template?: string[]) =>
  Array.from({ length }, () => caseOf(script(), template));

const LOW_STAKES: Config = { budget: { write: 0.05, reply: 0.05 }, match: { reads: 'exact', replies: 'exact' } };

export function agentWith(config: Config): Agent {
  const policy = policyFor(config, 'any');
  return {
    terms: termsOf(policy),
    settings: SETTINGS,
    vectorOf: () => undefined,
    listed: new Set(),
    isProse: (tool, field) => proseIn(policy, tool, field),
    poolOf: (tools) => poolOf(policy, tools),
    now: 0,
  };
}

type Compiled = { program: Program; evidence: Evidence };

/** Learns one chain for each list of cases, as those of one agent. */
export function learnTogether(chains: (Partial<ChainData> & { cases: Case[] })[], config: Config = {}): Compiled[] {
  const given = chains.map(({ cases, ...last }): ChainData => {
    return { evidence: NO_EVIDENCE, ...last, anchor: cases[0].context.anchor, cases: assignTasks(cases) };
  });
  // What is judged is each program as it comes back from a chain file.
  return learnChains(given, agentWith({ ...LOW_STAKES, ...config })).map(({ program, evidence }) => ({
    program: parseProgram(stringifyProgram(program)),
    evidence,
  }));
}

export const learn = (cases: Case[], last?: Compiled, config?: Config) =>
  learnTogether([{ ...last, cases }], config)[0];

/** Whether the chain answers as the case's model does, or else why it has no answer. */
export function outcomeOf({ program }: Compiled, { context, key }: Case, least = 0): string {
  const predicted = predict(program, context);
  if ('reason' in predicted) return predicted.reason;
  if (predicted.confidence < least) return 'low-confidence';
  return turnKey(predicted.turn) === key ? 'right' : 'wrong';
}

/** The shares of new cases that are answered rightly and wrongly with this much confidence. */
export function score(compiled: Compiled, cases: Case[], least = 0.8) {
  const outcomes = cases.map((example) => outcomeOf(compiled, example, least));
  const shareOf = (wanted: string) => outcomes.filter((outcome) => outcome === wanted).length / cases.length;
  return { right: shareOf('right'), wrong: shareOf('wrong') };
}
