// Counts what was saved and what was wrong. Chains and the exact-match cache are counted alike.

import type { Config } from '../../runtime/core/config.js';
import { compareTurns } from '../../runtime/core/messages/agreement.js';
import { toolsOf } from '../../runtime/core/messages/identity.js';
import type { Turn } from '../../runtime/core/messages/message.js';
import type { Kind } from '../../runtime/core/policy.js';
import { kindOf, policyFor } from '../../runtime/core/policy.js';
import type { LoggedStep } from '../logs/steps.js';

interface Served {
  kind: Kind;
  wrong: boolean;
}

export interface Scored extends LoggedStep {
  /** Set if the step was answered without the model. */
  served?: Served;
  /** Set if the answer to another step made this one needless: it made its reads too, or did without them. */
  spared?: boolean;
  /** The answers that came at this step and made only some of a turn's reads. They save no call. */
  servedInPart?: Served[];
}

export interface Tally {
  steps: number;
  /** The steps that were served and right, or spared. */
  saved: number;
  served: number;
  wrong: number;
  kinds: Record<Kind, { served: number; wrong: number }>;
}

export interface Score {
  overall: Tally;
  lastQuarter: Tally;
}

/** A cache knows nothing of effects or meanings, so only the very same turn is right. */
function judge(served: Turn, { run, turn }: LoggedStep, config: Config): Served {
  const kind = kindOf(policyFor(config, run.agent ?? '', run.tools), toolsOf(served));
  return { kind, wrong: compareTurns(served, turn, kind) === 'differ' };
}

/** What a cache keyed on the whole request would do. It keeps the first answer, and a wrong one ends its run. */
export function playCache(runs: LoggedStep[][], config: Config): Scored[][] {
  const cache = new Map<string, Turn>();
  return runs.map((steps) => {
    let derailed = false;
    return steps.map((step) => {
      if (derailed) return step;
      const hit = cache.get(step.request);
      if (!hit) cache.set(step.request, step.turn);
      const served = hit && judge(hit, step, config);
      derailed = served?.wrong ?? false;
      return { ...step, served };
    });
  });
}

export const isSaved = ({ served, spared }: Scored): boolean => spared === true || served?.wrong === false;

function tally(steps: Scored[]): Tally {
  const answers = steps.flatMap(({ served, servedInPart = [] }) => (served ? [...servedInPart, served] : servedInPart));
  const count = (kind?: Kind): { served: number; wrong: number } => {
    const ofKind = answers.filter((answer) => !kind || answer.kind === kind);
    return { served: ofKind.length, wrong: ofKind.filter(({ wrong }) => wrong).length };
  };
  const { served, wrong } = count();
  const kinds = { read: count('read'), write: count('write'), reply: count('reply') };
  return { steps: steps.length, saved: steps.filter(isSaved).length, served, wrong, kinds };
}

/** By then the warm-up is mostly over. */
export const lastQuarterOf = <Run>(runs: Run[]): Run[] => runs.slice(-Math.ceil(runs.length / 4));

export function score(runs: Scored[][]): Score {
  return { overall: tally(runs.flat()), lastQuarter: tally(lastQuarterOf(runs).flat()) };
}
