// Decides which steps of one version may be served, from their pool's evidence and their own.
import { type Policy, poolOf } from '../../runtime/policy.js';
import { SETTINGS } from '../../runtime/settings.js';
import { countTasks, groupBy } from '../compile/case.js';
import type { StandingRow } from '../store/tables.js';
import { certifiedThreshold, cleanCasesNeeded, missRate, type Trial, trialsOf } from './bound.js';
import type { Point } from './evidence.js';

export type Verdict = Pick<
  StandingRow,
  'state' | 'kind' | 'budget' | 'threshold' | 'cases' | 'tasks' | 'misses' | 'lacks'
>;

export interface Applicant {
  tools: string[];
  points: Point[];
  /** The points of the very same action in the version's other chains. */
  shared?: Point[];
  before?: Verdict & Pick<StandingRow, 'demotions'>;
}

/** A step may miss this many times its budget, as long as its pool does not miss more than the budget. */
const OWN_SLACK = 3;
const MOST_DOUBLINGS = 6;

const percent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
const misses = (trials: Trial[]): number => trials.filter(({ missed }) => missed).length;

/** `points` are those of all the version's chains. */
export function judgeWith(points: Point[], policy: Policy): (applicant: Applicant) => Verdict {
  // A step with too few cases ever to be served says nothing about those that are, for better or worse.
  const counts = (its: Point[]): boolean =>
    !its[0]?.step || 2 * trialsOf(its, 0).length >= SETTINGS.ownCases[poolOf(policy, its[0].tools).kind];
  const pools = groupBy(
    [...groupBy(points, ({ step }) => step).values()].filter(counts).flat().sort((a, b) => a.seq - b.seq),
    ({ tools }) => poolOf(policy, tools).name,
  );
  const thresholds = new Map<string, number | undefined>();

  return ({ tools, points: all, shared = [], before }) => {
    const { name, kind, budget } = poolOf(policy, tools);
    const pooled = pools.get(name) ?? [];
    const level = SETTINGS.confidenceLevel[kind];
    if (!thresholds.has(name)) thresholds.set(name, certifiedThreshold(pooled, budget, level));
    // A certificate outlives the evidence that another step's drift took from the pool, until misses speak against it.
    const held =
      before?.state === 'promoted' && before.kind === kind && before.budget <= budget ? before.threshold : undefined;
    const since = held === undefined ? [] : trialsOf(pooled, held);
    const kept = held !== undefined && (misses(since) < 2 || missRate(since) <= budget) ? held : undefined;
    const threshold = Math.min(thresholds.get(name) ?? 1, kept ?? 1);

    const own = trialsOf(all, threshold < 1 ? threshold : 0);
    const record = { kind, budget, cases: own.length, tasks: countTasks(own), misses: misses(own) };
    const needed = SETTINGS.ownCases[kind] * 2 ** Math.min(before?.demotions ?? 0, MOST_DOUBLINGS);
    // Chains that share an action share its record, but half of it must be from this chain.
    const agreeing = before?.demotions ? 0 : trialsOf(shared, threshold).filter(({ missed }) => !missed).length;
    const cases = needed - record.cases - Math.min(agreeing, Math.floor(needed / 2));
    const tasks = SETTINGS.ownTasks[kind] - record.tasks;
    const tried = threshold === 1 ? trialsOf(pooled, 0) : [];
    const wanted = cleanCasesNeeded(budget, level) - tried.length;
    const missed = own.reduce((sum, trial) => sum + trial.missed, 0);
    const lacks = [
      missed > Math.max(OWN_SLACK * budget * record.cases, held === undefined ? 0 : 1) &&
        `the model does something else ${percent(missed / record.cases)} of the time`,
      kept === undefined && cases > 0 && `${cases} more agreeing cases of its own`,
      kept === undefined && tasks > 0 && `${tasks} more agreeing tasks`,
      threshold === 1 && wanted > 0 && `${wanted} more agreeing cases in the ${name} pool`,
      threshold === 1 &&
        `the ${name} pool missed ${misses(tried)} of ${tried.length}, too many to show ${percent(budget)}`,
    ].find((lack) => typeof lack === 'string');
    if (lacks === undefined) return { ...record, state: 'promoted', threshold, lacks: null };
    return {
      ...record,
      state: before?.state === 'demoted' ? 'demoted' : 'shadow',
      threshold: before?.threshold ?? 1,
      lacks,
    };
  };
}
