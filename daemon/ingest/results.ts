// Pairs each step's calls with the later step that shows how they ended. When a run moves between processes or hosts,
// the two can be stored in either order.
import { groupBy } from '../../runtime/core/group.js';
import { digest } from '../../runtime/core/json.js';
import type { Asked } from '../../runtime/shim/records.js';
import type { StepRow, Store } from '../store/tables.js';
import { indexable } from '../store/write.js';

export type Arrived = StepRow & Pick<Asked, 'previous'>;
export type Ended = Pick<StepRow, 'id' | 'chain' | 'step' | 'outcome' | 'agreed'> & { failed: boolean };

const earlyId = ({ scope, run }: StepRow, call: string): string => digest(JSON.stringify([scope, run, call]));

/** Those whose results were stored before them. */
async function late(store: Store, rows: Arrived[]): Promise<[Arrived, Ended][]> {
  const byId = new Map(rows.flatMap((row) => (row.first_call ? [[earlyId(row, row.first_call), row]] : [])));
  if (!byId.size) return [];
  const found = store.deleteFrom('early_results').where('id', 'in', [...byId.keys()]);
  return (await found.returningAll().execute()).map(({ id, failed }) => {
    const row = byId.get(id) as Arrived;
    return [row, { ...row, failed: failed === 1 }];
  });
}

async function inOrder(store: Store, rows: Arrived[], taken: Set<string>): Promise<[Arrived, Ended][]> {
  const showing = rows.flatMap((row) =>
    row.previous ? [{ row, ...row.previous, call: indexable(row.previous.call) }] : [],
  );
  if (!showing.length) return [];
  const open = await store
    .selectFrom('steps')
    .select(['id', 'seq', 'scope', 'first_call', 'chain', 'step', 'outcome', 'agreed'])
    .where(
      'first_call',
      'in',
      showing.map(({ call }) => call),
    )
    .where('failed', 'is', null)
    .orderBy('seq')
    .execute();
  const byCall = groupBy(
    open.filter(({ id }) => !taken.has(id)),
    ({ scope, first_call }) => `${scope} ${first_call}`,
  );
  const early: { id: string; at: number; failed: number }[] = [];
  const ended = showing.flatMap(({ row, call, failed }): [Arrived, Ended][] => {
    const its = byCall.get(`${row.scope} ${call}`) ?? [];
    const index = its.findLastIndex(({ seq }) => seq < row.seq);
    const [made] = index < 0 ? [] : its.splice(index, 1);
    if (!made) early.push({ id: earlyId(row, call), at: row.at, failed: Number(failed) });
    return made ? [[row, { ...made, failed }]] : [];
  });
  if (early.length)
    await store
      .insertInto('early_results')
      .values(early)
      .onConflict((conflict) => conflict.doNothing())
      .execute();
  return ended;
}

/** Notes on steps how their calls ended, and gives each by the new step that made it known. A retry shows nothing new. */
export async function callsEnded(store: Store, rows: Arrived[]): Promise<Map<Arrived, Ended[]>> {
  const pairs = await late(store, rows);
  pairs.push(...(await inOrder(store, rows, new Set(pairs.map(([{ id }]) => id)))));
  for (const [failed, its] of groupBy(pairs, ([, { failed }]) => String(Number(failed)))) {
    const ids = its.map(([, { id }]) => id);
    await store
      .updateTable('steps')
      .set({ failed: Number(failed) })
      .where('id', 'in', ids)
      .execute();
  }
  const byRow = new Map<Arrived, Ended[]>();
  for (const [row, ended] of pairs) byRow.set(row, [...(byRow.get(row) ?? []), ended]);
  return byRow;
}
