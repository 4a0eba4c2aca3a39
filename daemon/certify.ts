// Certifies every step of a version, and stores its standing.

import type { Evidence, Point } from '../models/certification/evidence.js';
import { type Applicant, judge } from '../models/certification/judge.js';
import { toolsIn } from '../runtime/core/chain/action.js';
import type { Program } from '../runtime/core/chain/chain.js';
import type { Config } from '../runtime/core/config.js';
import { groupBy } from '../runtime/core/group.js';
import { policyFor } from '../runtime/core/policy.js';
import { confirmed, importedPoints } from './imported-evidence.js';
import type { Store } from './store/tables.js';
import { addEvent } from './store/write.js';

const UNWATCHED = { drift: 0, drift_from: 0, failing: 0, model_calls: 0, model_failures: 0, demotions: 0 };

/** A chain is promoted while any step of it is. */
export async function settleState(store: Store, chain: string): Promise<void> {
  const rows = await store.selectFrom('standings').select(['step', 'state']).where('chain', '=', chain).execute();
  const state = (['promoted', 'demoted'] as const).find((one) => rows.some((row) => row.state === one)) ?? 'shadow';
  const [row] = await store
    .updateTable('chains')
    .set({ state })
    .where('id', '=', chain)
    .returning('revision')
    .execute();
  await store
    .updateTable('revisions')
    .set({ promoted: JSON.stringify(rows.flatMap((one) => (one.state === 'promoted' ? [one.step] : []))) })
    .where('chain', '=', chain)
    .where('revision', '=', row?.revision ?? 0)
    .execute();
}

async function applicantsOf(store: Store, version: string, neighbour: string | null) {
  const chainsOf = (id: string) => store.selectFrom('chains').where('version', '=', id);
  const standingsOf = (id: string) =>
    chainsOf(id).innerJoin('standings', 'standings.chain', 'chains.id').selectAll('standings').execute();
  const standings = await standingsOf(version);
  const vouched = (await standingsOf(neighbour ?? '')).filter(({ state }) => state === 'promoted');
  const applicants: (Applicant & { chain: string; step: string })[] = [];
  const strays: Point[][] = [];
  for (const { id: chain, program, evidence } of await chainsOf(version)
    .select(['id', 'program', 'evidence'])
    .execute()) {
    const steps = program ? (JSON.parse(program) as Program).steps : {};
    const points = evidence ? (JSON.parse(evidence) as Evidence).points : [];
    const byStep = groupBy(points, ({ step }) => step);
    strays.push(points.filter(({ step }) => !Object.hasOwn(steps, step)));
    for (const [step, { action }] of Object.entries(steps)) {
      applicants.push({
        ...{ chain, step, tools: toolsIn(action), action: JSON.stringify(action), points: byStep.get(step) ?? [] },
        before: standings.find((row) => row.chain === chain && row.step === step),
        vouched: vouched.some((row) => row.step === step),
      });
    }
  }
  const gone = standings.filter((row) => !applicants.some(({ before }) => before === row));
  return { applicants, strays: strays.flat(), gone };
}

export async function certify(store: Store, version: string, config: Config): Promise<void> {
  const [row] = await store.selectFrom('versions').select(['agent', 'neighbour']).where('id', '=', version).execute();
  // It may have been forgotten while it was compiled.
  if (!row) return;
  const { agent, neighbour } = row;
  const { applicants, strays, gone } = await applicantsOf(store, version, neighbour);
  const policy = policyFor(config, agent);
  const live = [...applicants.flatMap(({ points }) => points), ...strays];
  // Like strays, these count in a pool and in no step's own record.
  const lent = confirmed(await importedPoints(store, version, neighbour), live, policy);
  for (const [{ chain, step, before }, verdict] of judge(applicants, [...lent, ...strays], policy)) {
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
  // A step that was ever demoted is remembered, so that it still backs off if it is learned again.
  for (const { chain, step, demotions } of gone) {
    const forget = store.deleteFrom('standings').where('chain', '=', chain).where('step', '=', step);
    const demote = store.updateTable('standings').where('chain', '=', chain).where('step', '=', step);
    await (demotions ? demote.set({ state: 'demoted' }).execute() : forget.execute());
  }
  for (const chain of new Set([...applicants, ...gone].map(({ chain }) => chain))) await settleState(store, chain);
}
