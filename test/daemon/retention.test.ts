import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { storeRecords } from '../../daemon/ingest/records.js';
import { prune } from '../../daemon/retention.js';
import { db } from '../../daemon/store/builder.js';
import { loadCases } from '../../daemon/store/cases.js';
import { openStore } from '../../daemon/store/open.js';
import type { Tables } from '../../daemon/store/tables.js';
import { DAY, readTallies, total } from '../../daemon/store/tallies.js';
import { writing } from '../../daemon/store/transaction.js';
import { userMessage } from '../../runtime/core/messages/message.js';
import { contentOf, type SpoolRecord } from '../../runtime/shim/records.js';
import { SYSTEM, traceOf } from '../../runtime/shim/system.js';
import { newDatabase } from '../fleet/postgres.mjs';

const NOW = Date.UTC(2026, 5, 1);

async function keeper() {
  const folder = mkdtempSync(join(tmpdir(), 'wellworn-retention-'));
  const store = await openStore(
    { store: join(folder, 'store.db'), database: newDatabase() },
    { ...SYSTEM, now: () => NOW },
  );
  onTestFinished(async () => {
    await store.destroy();
    rmSync(folder, { recursive: true });
  });
  let issued = 0;
  /** A step for each conversation. */
  function add(daysAgo: number, conversations: string[][], agent = 'one') {
    const records = conversations.flatMap((texts): SpoolRecord[] => {
      const messages = texts.map((text) => userMessage(text));
      const request = { model: agent, prompt: `You are ${agent}.`, messages, tools: [], settings: {}, demands: {} };
      const trace = traceOf({ scope: 's', agent }, 'host', request);
      const id = `s${++issued}`;
      const at = NOW - daysAgo * DAY;
      const turn = { role: 'assistant' as const, text: 'Yes.', calls: [] };
      return [
        ...contentOf(trace),
        {
          type: 'step',
          id,
          at,
          run: id,
          scope: 's',
          agent,
          asked: trace.asked,
          turn,
          outcome: 'live',
          deopt: false,
          weight: 1,
          ms: 1,
        },
      ];
    });
    return writing(store, (inside) => storeRecords(inside, records));
  }
  const dump = async (...tables: (keyof Tables)[]) =>
    JSON.stringify(await Promise.all(tables.map((table) => db(store).selectFrom(table).selectAll().execute())));
  return { store, add, dump };
}

test('by default, steps go after 30 days with their text, and the totals stay', async () => {
  const { store, add, dump } = await keeper();
  await add(31, [['shared', 'stale']]);
  await add(31, [['bygone']], 'retired');
  await add(29, [['shared', 'fresh']]);
  expect(await prune(store, {}, { force: true })).toBe(true);
  const kept = await dump('steps', 'messages', 'texts', 'versions', 'events');
  expect(kept).toMatch(/shared.*fresh|fresh.*shared/);
  expect(kept).not.toMatch(/stale|bygone|"retired"[,}]|You are retired/);
  expect(await db(store).selectFrom('chains').select('cases').execute()).toEqual([{ cases: 1 }]);
  expect(total(await readTallies(store)).steps).toBe(3);
  expect(
    await db(store).selectFrom('tallies').select('span').distinct().where('span', '<', 3_600_000).execute(),
  ).toEqual([]);
});

test('a chain loses its program with its last step, unless it is pinned', async () => {
  const { store, add } = await keeper();
  for (const agent of ['pinned', 'unused', 'used']) await add(40, [['hello']], agent);
  await add(1, [['hello']], 'used');
  await db(store).updateTable('chains').set({ program: '{}' }).execute();
  const pinned = db(store).selectFrom('versions').select('id').where('agent', '=', 'pinned');
  await db(store).updateTable('chains').set({ pinned_after: 0 }).where('version', 'in', pinned).execute();
  await prune(store, {}, { force: true });
  const left = db(store)
    .selectFrom('chains')
    .innerJoin('versions', 'versions.id', 'chains.version')
    .select(['agent', 'program']);
  expect(await left.orderBy('agent').execute()).toEqual(['pinned', 'used'].map((agent) => ({ agent, program: '{}' })));
});

test('under a limit on steps, exactly the newest stay, whole, and no message of the others', async () => {
  const { store, add } = await keeper();
  const all: string[][] = [];
  const conversation = fc.array(fc.constantFrom('a', 'b', 'c'), { minLength: 1, maxLength: 5 });
  for (const conversations of fc.sample(fc.array(conversation, { minLength: 1 }), { seed: 1, numRuns: 15 })) {
    await add(0, conversations);
    all.push(...conversations);
    await prune(store, { retention: { steps: 6 } }, { force: true });
    const chains = await db(store).selectFrom('chains').select(['id', 'cases']).execute();
    const wanted = chains.map(({ id }) => ({ chain: id }));
    const cases = (await loadCases(store, wanted, ['You are one.'])).flat();
    const histories = cases
      .sort((a, b) => a.seq - b.seq)
      .map(({ context }) => context.messages.map(({ text }) => text));
    expect(histories).toEqual(all.slice(-6));
    expect(chains.reduce((sum, chain) => sum + chain.cases, 0)).toBe(histories.length);
    const starts = new Set(histories.flatMap((texts) => texts.map((_, index) => texts.slice(0, index + 1).join())));
    expect(await db(store).selectFrom('messages').select('hash').execute()).toHaveLength(starts.size);
  }
});
