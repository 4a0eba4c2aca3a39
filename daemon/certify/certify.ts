// Certifies every step of a version, and stores its standing.
import { toolsIn } from '../../runtime/chain/action.js';
import type { Program } from '../../runtime/chain/chain.js';
import type { Config } from '../../runtime/config.js';
import { policyFor } from '../../runtime/policy.js';
import { groupBy } from '../compile/case.js';
import type { Store } from '../store/tables.js';
import { addEvent } from '../store/write.js';
import type { Evidence } from './evidence.js';
import { judgeWith } from './judge.js';

const UNWATCHED = { drift: 0, drift_from: 0, failing: 0, model_calls: 0, model_failures: 0, demotions: 0 };

/** A chain is promoted while any step of it is. */
export async function settleState(store: Store, chain: string): Promise<void> {
  const rows = await store.selectFrom('standings').select('state').where('chain', '=', chain).execute();
  const state = (['promoted', 'demoted'] as const).find((one) => rows.some((row) => row.state === one)) ?? 'shadow';
  await store.updateTable('chains').set({ state }).where('id', '=', chain).execute();
}

export async function certify(store: Store, version: string, config: Config): Promise<void> {
  const { agent } = await store
    .selectFrom('versions')
    .select('agent')
    .where('id', '=', version)
    .executeTakeFirstOrThrow();
  const rows = await store
    .selectFrom('chains')
    .select(['id', 'program', 'evidence'])
    .where('version', '=', version)
    .execute();
  const chains = rows.map(({ id, program, evidence }) => ({
    id,
    steps: program ? (JSON.parse(program) as Program).steps : {},
    points: evidence ? (JSON.parse(evidence) as Evidence).points : [],
  }));
  const judge = judgeWith(
    chains.flatMap(({ points }) => points),
    policyFor(config, agent),
  );

  const byAction = groupBy(
    chains.flatMap(({ id: chain, steps, points }) =>
      Object.entries(steps).map(([id, { action }]) => ({
        chain,
        action,
        points: points.filter(({ step }) => step === id),
      })),
    ),
    ({ action }) => JSON.stringify(action),
  );

  for (const { id: chain, steps, points } of chains) {
    const standings = await store.selectFrom('standings').selectAll().where('chain', '=', chain).execute();
    const byStep = groupBy(points, ({ step }) => step);
    for (const [step, { action }] of Object.entries(steps)) {
      const before = standings.find((row) => row.step === step);
      const shared = byAction.get(JSON.stringify(action))?.flatMap((twin) => (twin.chain === chain ? [] : twin.points));
      const verdict = judge({ tools: toolsIn(action), points: byStep.get(step) ?? [], shared, before });
      await store
        .insertInto('standings')
        .values({ chain, step, ...UNWATCHED, ...verdict })
        .onConflict((conflict) => conflict.columns(['chain', 'step']).doUpdateSet(verdict))
        .execute();
      if ((verdict.state === 'promoted') === (before?.state === 'promoted')) continue;
      const record = `${verdict.cases - verdict.misses} of ${verdict.cases} cases agree, at a confidence of ${verdict.threshold}`;
      await addEvent(store, {
        kind: verdict.lacks ? 'withdrawn' : 'promoted',
        chain,
        step,
        detail: verdict.lacks ?? record,
      });
    }
    const gone = standings.filter(({ step }) => !Object.hasOwn(steps, step)).map(({ step }) => step);
    if (gone.length) {
      await store
        .deleteFrom('standings')
        .where('chain', '=', chain)
        .where('step', 'in', gone)
        .where('demotions', '=', 0)
        .execute();
      await store
        .updateTable('standings')
        .set({ state: 'demoted' })
        .where('chain', '=', chain)
        .where('step', 'in', gone)
        .execute();
    }
    await settleState(store, chain);
  }
}
