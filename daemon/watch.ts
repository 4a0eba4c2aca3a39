// Watches steps for drift: in audits and other comparisons, in how their calls end, and in runs reported as bad.

import { mainThreshold } from '../models/certification/bound.js';
import type { Evidence } from '../models/certification/evidence.js';
import { driftScore } from '../runtime/core/guard/drift.js';
import { digest, own } from '../runtime/core/json.js';
import { SETTINGS } from '../runtime/core/settings.js';
import type { BadRun } from '../runtime/shim/records.js';
import { settleState } from './certify.js';
import { type Arrived, callsEnded, type Ended } from './ingest/results.js';
import { countCases } from './store/cases.js';
import type { StandingRow, StepRow, Store } from './store/tables.js';
import { addEvent, inBatches } from './store/write.js';

type Named = Pick<StepRow, 'chain' | 'step'>;

/** Calls are taken to fail at least this often, whoever makes them. */
const LEAST_FAILURE_RATE = 0.01;
/** How many of a chain's latest calls by the model give the rate at which they fail. */
const CALLS_COMPARED = 2000;
const REPORTS_KEPT_OPEN = 1000;

export const reportId = (run: string, scope = ''): string => digest(JSON.stringify(['bad-run', scope, run]));

/** Errs high: with a rate that a small sample put too low, a step's ordinary failures would add up to a demotion. */
function usualFailureRate({ model_calls, model_failures }: StandingRow): number {
  return Math.max(LEAST_FAILURE_RATE, (model_failures + 2 * Math.sqrt(model_failures) + 1) / (model_calls + 1));
}

const neverPromoted = ({ threshold }: StandingRow): boolean => threshold === 1;

/** The least confidence at which a miss is a sign of drift. In shadow too: old cases would keep a step there for ever. */
function watchedFrom(standing: StandingRow): number {
  if (!neverPromoted(standing)) return standing.threshold;
  return standing.cases >= SETTINGS.youngCases ? mainThreshold(standing.budget) : Infinity;
}

/** Lives for one transaction. */
export class Watch {
  /** Whether any standing was written. */
  changed = false;
  readonly #store: Store;
  readonly #standings = new Map<string, StandingRow | undefined>();
  #reports: Set<string> | undefined;

  constructor(store: Store) {
    this.#store = store;
  }

  /** Steps that have just been stored, in order. */
  async steps(rows: Arrived[]): Promise<void> {
    const ended = await callsEnded(this.#store, rows);
    for (const row of rows) {
      for (const made of ended.get(row) ?? []) await this.#callEnded(made, row.seq);
      await this.#step(row);
    }
  }

  async #step(row: StepRow): Promise<void> {
    if (row.outcome === 'served') await this.#servedInBadRun(row);
    const standing = row.agreed === null ? undefined : await this.#standingOf(row);
    if (!standing || standing.state === 'demoted') return;
    // Misses that are compiled in lower a step's confidence, which must not end the test that they began.
    if ((row.confidence ?? 0) >= watchedFrom(standing) || standing.drift > SETTINGS.suspendAt) {
      await this.#compare(standing, row, !row.agreed, 'the model now answers otherwise');
    }
  }

  async badRun({ run, scope, at }: BadRun, seq: number): Promise<void> {
    const [id, reports] = [reportId(run, scope), await this.#recentReports()];
    if (await this.#store.selectFrom('events').select('id').where('id', '=', id).executeTakeFirst()) return;
    await addEvent(this.#store, { id, kind: 'bad-run', at, detail: run });
    reports.add(id);
    const served = this.#servedIn(run).distinct();
    for (const named of await (scope ? served.where('scope', '=', scope) : served).execute())
      await this.#blame(named, seq);
  }

  /** A report can be taken in before its run's steps, if another process made them. */
  async #servedInBadRun(row: StepRow): Promise<void> {
    const { run, scope, seq } = row;
    const reports = await this.#recentReports();
    if (!reports.size || !(reports.has(reportId(run)) || reports.has(reportId(run, scope)))) return;
    const earlier = await this.#servedIn(run).where('seq', '<', seq).execute();
    if (!earlier.some(({ chain, step }) => chain === row.chain && step === row.step)) await this.#blame(row, seq);
  }

  async #recentReports(): Promise<Set<string>> {
    if (this.#reports) return this.#reports;
    const reports = this.#store.selectFrom('events').select('id').where('kind', '=', 'bad-run');
    const rows = await reports.orderBy('at', 'desc').limit(REPORTS_KEPT_OPEN).execute();
    this.#reports = new Set(rows.map(({ id }) => id));
    return this.#reports;
  }

  #servedIn(run: string) {
    return this.#store
      .selectFrom('steps')
      .select(['chain', 'step'])
      .where('run', '=', run)
      .where('outcome', '=', 'served');
  }

  async #blame(named: Named, seq: number): Promise<void> {
    const standing = await this.#standingOf(named);
    if (standing?.state === 'promoted')
      await this.#compare(standing, { seq, confidence: 1 }, true, 'runs that it served were reported as bad');
  }

  async #standingOf({ chain, step }: Named): Promise<StandingRow | undefined> {
    if (!chain || !step) return undefined;
    const key = `${chain} ${step}`;
    if (!this.#standings.has(key)) {
      const stored = this.#store
        .selectFrom('standings')
        .selectAll()
        .where('chain', '=', chain)
        .where('step', '=', step);
      this.#standings.set(key, await stored.executeTakeFirst());
    }
    return this.#standings.get(key);
  }

  async #set({ chain, step }: StandingRow, values: Partial<StandingRow>): Promise<void> {
    this.changed = true;
    this.#standings.delete(`${chain} ${step}`);
    await this.#store
      .updateTable('standings')
      .set(values)
      .where('chain', '=', chain)
      .where('step', '=', step)
      .execute();
  }

  async #compare(
    standing: StandingRow,
    { seq, confidence }: Pick<StepRow, 'seq' | 'confidence'>,
    missed: boolean,
    why: string,
  ): Promise<void> {
    const drift = driftScore(
      standing.drift,
      Math.max(1 - (confidence ?? 1), standing.misses / (standing.cases || 1)),
      missed,
    );
    const from = standing.drift ? standing.drift_from : seq;
    if (drift > SETTINGS.demoteAt) await this.#demote(standing, from, why);
    else if (drift !== standing.drift) await this.#set(standing, { drift, drift_from: from });
  }

  /** Served calls that fail or are denied count only as far as the model's own calls at that step do not. */
  async #callEnded(made: Ended, seq: number): Promise<void> {
    const { failed } = made;
    const standing = await this.#standingOf(made);
    if (standing?.state !== 'promoted' || !(failed || standing.failing)) return;
    if (made.outcome !== 'served') {
      if (made.agreed && failed) await this.#set(standing, { failing: 0 });
      return;
    }
    const usual = standing.failing ? {} : await this.#callsByModel(standing);
    const failing = driftScore(standing.failing, usualFailureRate({ ...standing, ...usual }), failed);
    if (failing > SETTINGS.demoteAt)
      await this.#demote(standing, seq, "its calls fail or are denied more often than the model's");
    else await this.#set(standing, { ...usual, failing });
  }

  /** Those that the step was compiled from count too: it may have been promoted without ever running in shadow. */
  async #callsByModel({ chain, step }: StandingRow): Promise<Pick<StandingRow, 'model_calls' | 'model_failures'>> {
    const members = new Set(own((await this.#evidenceOf(chain)).members, step));
    const latest = await this.#store
      .selectFrom('steps')
      .select(['seq', 'step', 'agreed', 'failed'])
      .where('chain', '=', chain)
      .where('retired', '=', 0)
      .where('failed', 'is not', null)
      .orderBy('seq', 'desc')
      .limit(CALLS_COMPARED)
      .execute();
    const calls = latest.filter((row) => members.has(row.seq) || (row.step === step && row.agreed));
    return { model_calls: calls.length, model_failures: calls.filter(({ failed }) => failed).length };
  }

  async #evidenceOf(chain: string): Promise<Pick<Evidence, 'points' | 'members' | 'through'>> {
    const row = await this.#store
      .selectFrom('chains')
      .select('evidence')
      .where('id', '=', chain)
      .executeTakeFirstOrThrow();
    return row.evidence ? JSON.parse(row.evidence) : { points: [], members: {}, through: 0 };
  }

  /** Retires what the step was learned from before `from`, and drops its evidence. Other steps keep theirs. */
  async #demote(standing: StandingRow, from: number, why: string): Promise<void> {
    const { chain, step, demotions } = standing;
    const store = this.#store;
    const evidence = await this.#evidenceOf(chain);
    const retire = store.updateTable('steps').set({ retired: 1 }).where('chain', '=', chain).where('seq', '<', from);
    for (const seqs of inBatches(own(evidence.members, step) ?? [])) await retire.where('seq', 'in', seqs).execute();
    await retire.where('step', '=', step).where('agreed', '=', 1).execute();
    // Those that its guards have turned away since the last compile are not yet among its members.
    await retire.where('step', '=', step).where('agreed', 'is', null).where('seq', '>', evidence.through).execute();
    const cases = await countCases(store, chain);
    const points = evidence.points.filter((point) => point.step !== step);
    await store
      .updateTable('chains')
      .set((old) => ({
        cases,
        compiled_cases: 0,
        epoch: old('epoch', '+', 1),
        evidence: JSON.stringify({ ...evidence, points }),
      }))
      .where('id', '=', chain)
      .execute();
    await this.#set(standing, {
      ...(!neverPromoted(standing) && { state: 'demoted', demotions: demotions + 1 }),
      lacks: why,
      drift: 0,
      failing: 0,
      cases: 0,
      tasks: 0,
      misses: 0,
    });
    await settleState(store, chain);
    await addEvent(store, { kind: neverPromoted(standing) ? 'drifted' : 'demoted', chain, step, detail: why });
  }
}
