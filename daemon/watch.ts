// Watches promoted steps for drift: in audits and other comparisons, in how their calls end, and in runs reported as bad.
import { driftScore } from '../runtime/drift.js';
import type { Asked } from '../runtime/home/records.js';
import { own } from '../runtime/json.js';
import { SETTINGS } from '../runtime/settings.js';
import { settleState } from './certify/certify.js';
import type { Evidence } from './certify/evidence.js';
import type { StandingRow, StepRow, Store } from './store/tables.js';
import { addEvent, inBatches } from './store/write.js';

type Named = Pick<StepRow, 'chain' | 'step'>;

/** Calls are taken to fail at least this often, whoever makes them. */
const LEAST_FAILURE_RATE = 0.01;

export class Watch {
  readonly #store: Store;

  constructor(store: Store) {
    this.#store = store;
  }

  async step(row: StepRow, previous: Asked['previous']): Promise<void> {
    if (previous) await this.#callEnded(row, previous);
    const standing = row.agreed === null ? undefined : await this.#standingOf(row);
    if (standing && standing.state !== 'demoted' && (row.confidence ?? 0) >= standing.threshold) {
      await this.#compare(standing, row, !row.agreed, 'the model now answers otherwise');
    }
  }

  async badRun(run: string, at: number, seq: number): Promise<void> {
    const served = await this.#store
      .selectFrom('steps')
      .select(['chain', 'step'])
      .distinct()
      .where('run', '=', run)
      .where('outcome', '=', 'served')
      .execute();
    await addEvent(this.#store, { kind: 'bad-run', at, detail: run });
    for (const named of served) {
      const standing = await this.#standingOf(named);
      if (standing?.state === 'promoted')
        await this.#compare(standing, { seq, confidence: 1 }, true, 'runs that it served were reported as bad');
    }
  }

  async #standingOf({ chain, step }: Named): Promise<StandingRow | undefined> {
    if (!chain || !step) return undefined;
    return this.#store
      .selectFrom('standings')
      .selectAll()
      .where('chain', '=', chain)
      .where('step', '=', step)
      .executeTakeFirst();
  }

  async #set({ chain, step }: StandingRow, values: Partial<StandingRow>): Promise<void> {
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

  /** A served call that fails or is denied counts only if the model's own calls at that step do not. */
  async #callEnded({ scope, seq }: StepRow, { call, failed }: NonNullable<Asked['previous']>): Promise<void> {
    const made = await this.#store
      .selectFrom('steps')
      .select(['chain', 'step', 'outcome', 'agreed'])
      .where('first_call', '=', call)
      .where('scope', '=', scope)
      .where('seq', '<', seq)
      .orderBy('seq', 'desc')
      .executeTakeFirst();
    const standing = made && (await this.#standingOf(made));
    if (!made || !standing) return;
    const { model_calls, model_failures } = standing;
    if (made.agreed) {
      await this.#set(standing, {
        model_calls: model_calls + 1,
        ...(failed && { model_failures: model_failures + 1, failing: 0 }),
      });
    } else if (made.outcome === 'served' && standing.state === 'promoted') {
      const failing = driftScore(
        standing.failing,
        Math.max(LEAST_FAILURE_RATE, model_failures / (model_calls || 1)),
        failed,
      );
      if (failing > SETTINGS.demoteAt)
        await this.#demote(standing, seq, "its calls fail or are denied more often than the model's");
      else if (failing !== standing.failing) await this.#set(standing, { failing });
    }
  }

  /** Retires what the step was learned from before `from`, and drops its evidence. Other steps keep theirs. */
  async #demote(standing: StandingRow, from: number, why: string): Promise<void> {
    const { chain, step, demotions } = standing;
    const store = this.#store;
    const row = await store.selectFrom('chains').select('evidence').where('id', '=', chain).executeTakeFirstOrThrow();
    const evidence: Pick<Evidence, 'points' | 'members'> = row.evidence
      ? JSON.parse(row.evidence)
      : { points: [], members: {} };
    const retire = store.updateTable('steps').set({ retired: 1 }).where('chain', '=', chain).where('seq', '<', from);
    for (const seqs of inBatches(own(evidence.members, step) ?? [])) await retire.where('seq', 'in', seqs).execute();
    await retire.where('step', '=', step).where('agreed', '=', 1).execute();
    const { cases } = await store
      .selectFrom('steps')
      .select((all) => all.fn.countAll<number>().as('cases'))
      .where('chain', '=', chain)
      .where('retired', '=', 0)
      .executeTakeFirstOrThrow();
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
      state: 'demoted',
      lacks: why,
      drift: 0,
      failing: 0,
      cases: 0,
      tasks: 0,
      misses: 0,
      demotions: demotions + 1,
    });
    await settleState(store, chain);
    await addEvent(store, { kind: 'demoted', chain, step, detail: why });
  }
}
