// Gives each step that was not served one cause, and sums them up. A reason says which check stopped a step; a cause
// says what would have to change for it to be served. It goes by what the shim recorded, and looks inside no chain.

import type { Comparison } from '../../daemon/store/reports/steps.js';
import type { Config } from '../../runtime/core/config.js';
import { REASONS, type Reason } from '../../runtime/core/guard/table.js';
import { canonical } from '../../runtime/core/json.js';
import { obtain } from '../../runtime/core/memo.js';
import { EXACT } from '../../runtime/core/messages/agreement.js';
import { callKey, shapeOf, toolsOf } from '../../runtime/core/messages/identity.js';
import { policyFor, termsOf } from '../../runtime/core/policy.js';
import type { LoggedRun } from '../logs/run.js';
import { excerptOf, hasProse } from '../text/prose.js';
import { groups } from './groups.js';
import { type Played, responseId } from './replay.js';

export const CAUSES = {
  'model-varies': 'The model itself varies',
  'free-text': 'Free text',
  'no-operator': 'No operator explains it',
  'little-evidence': 'Too little evidence',
  guard: 'A guard turned it away',
  policy: 'Policy',
  audit: 'Audits',
  'after-wrong': 'Later in a run that had a wrong step',
  other: 'Requests that cannot be served, and faults',
} as const;

export type Cause = keyof typeof CAUSES;

/** Steps at one point of a run where the model did the same, values aside. The line, span and example are the last one's. */
export interface Place {
  at: string;
  did: string;
  steps: number;
  line: number;
  item?: number;
  span?: string;
  example: string;
}

export interface Missed {
  steps: number;
  reasons: Record<string, number>;
  top: Place[];
}

interface Facts {
  reason: Reason | undefined;
  agreed: boolean | undefined;
  prose: boolean;
  /** The log has this very request more than once, and this is not the answer in most of them. */
  dissents: boolean;
  /** The rule missed too often for more evidence to help. */
  erratic: boolean;
  /** By the end of the log, chains mostly had the right answer at this place. */
  learned: boolean;
  /** By then they hardly ever had a wrong one, so earlier misses were theirs and not the model's. */
  mastered: boolean;
  /** Chains had too few tries at this place to tell. */
  rare: boolean;
}

const MOST_PLACES = 10;
const LEAST_TRIES = 10;
/** One miss may be chance, however short the record. */
const ERRATIC = { misses: 2, share: 0.1 };
const SETTLED: Record<string, Cause | undefined> = {
  audit: 'audit',
  policy: 'policy',
  request: 'other',
  fault: 'other',
};

/** The first rule that fits decides. */
function causeOf({ reason, agreed, prose, dissents, erratic, learned, mastered, rare }: Facts): Cause {
  if (!reason) return 'after-wrong';
  const { group } = REASONS[reason];
  const settled = SETTLED[group];
  if (settled) return settled;
  const noAnswer = reason === 'no-branch' || reason === 'unbound';
  if (prose && !agreed && (noAnswer || !learned)) return 'free-text';
  if (dissents || group === 'model drifted') return 'model-varies';
  if (noAnswer) return rare ? 'little-evidence' : 'no-operator';
  if (group === 'input differs') return 'guard';
  if (!mastered && (agreed === false || erratic)) return 'model-varies';
  return agreed || learned || rare ? 'little-evidence' : 'no-operator';
}

/** The same for answers that do not differ in a way that counts. Whether two texts mean the same is a rule's to say. */
function decisionsOf(played: Played[], config: Config): Map<Played, string> {
  const decisions = new Map<Played, string>();
  const runs = new Map<LoggedRun, Played[]>();
  for (const step of played) obtain(runs, step.run, () => []).push(step);
  for (const [{ agent = '', tools }, run] of runs) {
    const { match, kindOf } = termsOf(policyFor(config, agent, tools));
    // Going backwards, these are the reads from a step up to the next write or reply.
    let reads: string[] = [];
    for (const step of run.toReversed()) {
      const isRead = kindOf(toolsOf(step.turn)) === 'read';
      reads = isRead ? [...new Set([...reads, ...step.turn.calls.map(callKey)])].sort() : [];
      if (isRead && match.reads === 'effect') decisions.set(step, reads.join('\n'));
      else if (!step.turn.calls.length && hasProse(step.turn) && match.replies === 'meaning')
        decisions.set(step, 'prose');
      else decisions.set(step, step.answer);
    }
  }
  return decisions;
}

function dissenters(played: Played[], config: Config): Set<Played> {
  const decisions = decisionsOf(played, config);
  const isExact = ({ run }: Played): boolean =>
    canonical(policyFor(config, run.agent ?? '').match) === canonical(EXACT);
  const dissent = (alike: Played[]): Played[] =>
    [...groups(alike, (step) => decisions.get(step) ?? '').values()]
      .filter(({ length }) => 2 * length <= alike.length)
      .flat();
  const found = [...groups(played, ({ request }) => request).values()].flatMap(dissent);
  // An answer that bore out the chain's varied only in what does not count, such as a stray read.
  return new Set(found.filter((step) => isExact(step) || !step.compared?.agreed));
}

function erraticRules(comparisons: Comparison[]): Set<string | undefined> {
  const erratic = [...groups(comparisons, ({ rule }) => rule)].filter(([, all]) => {
    const misses = all.filter(({ agreed }) => !agreed).length;
    return misses >= ERRATIC.misses && misses > ERRATIC.share * all.length;
  });
  return new Set(erratic.map(([rule]) => rule));
}

export const placeOf = ({ at, turn }: Played): string => JSON.stringify([at, shapeOf(turn)]);

function hadChain({ served, reason }: Played): boolean {
  return reason ? reason !== 'no-chain' && REASONS[reason].group !== 'agent changed' : served !== undefined;
}

export function causesOf(
  played: Played[],
  comparisons: Map<string, Comparison>,
  config: Config = {},
): Map<Played, Cause> {
  const dissenting = dissenters(played, config);
  // The shim records no verdict on a read that the model makes later, unless the read's rule is being served.
  const compared = (step: Played): Comparison | undefined => step.compared ?? comparisons.get(responseId(step));
  const erratic = erraticRules(played.flatMap((step) => compared(step) ?? []));
  const causes = new Map<Played, Cause>();
  for (const place of groups(played, (step) => JSON.stringify([step.run.agent, placeOf(step)])).values()) {
    const tries = place.filter(hadChain);
    const late = tries.slice(Math.floor(tries.length / 2));
    const answers = late.flatMap((step) => (step.served ? !step.served.wrong : compared(step)?.agreed) ?? []);
    const right = answers.filter(Boolean).length;
    for (const step of place.filter(({ served, spared }) => !served && !spared)) {
      const facts: Facts = {
        reason: step.reason,
        agreed: compared(step)?.agreed,
        prose: hasProse(step.turn),
        dissents: dissenting.has(step),
        erratic: erratic.has(compared(step)?.rule),
        learned: 2 * right > late.length,
        mastered: right >= LEAST_TRIES && right >= (1 - ERRATIC.share) * answers.length,
        rare: tries.length < LEAST_TRIES,
      };
      causes.set(step, causeOf(facts));
    }
  }
  return causes;
}

export function topPlaces(steps: Played[]): Place[] {
  return [...groups(steps, placeOf).values()].slice(0, MOST_PLACES).map((alike) => {
    const { at, turn, run, span } = alike.at(-1) as Played;
    return {
      at,
      did: shapeOf(turn),
      steps: alike.length,
      line: run.line,
      item: run.item,
      span,
      example: excerptOf(turn),
    };
  });
}

export function breakDown(played: Played[], causes: Map<Played, Cause>): Record<Cause, Missed> {
  const summarise = (cause: string): Missed => {
    const steps = played.filter((step) => causes.get(step) === cause);
    const reasons = groups(
      steps.flatMap(({ reason }) => reason ?? []),
      String,
    );
    const counts = [...reasons].map(([reason, { length }]) => [reason, length]);
    return { steps: steps.length, reasons: Object.fromEntries(counts), top: topPlaces(steps) };
  };
  return Object.fromEntries(Object.keys(CAUSES).map((cause) => [cause, summarise(cause)])) as Record<Cause, Missed>;
}
