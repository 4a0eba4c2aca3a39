import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { REASONS } from '../../../runtime/reasons.js';
import { Sandbox } from './sandbox.js';
import { EMPTY_PROGRAM, HOSTILE, HOSTILE_SPELLED, seed } from './seed.js';

test('a missing or empty home gives zeros, and nothing is created', async () => {
  const box = new Sandbox();
  const zeros = { steps: 0, served: 0, audited: 0, live: 0, deopts: {}, chains: [] };
  expect(await box.json('stats')).toMatchObject(zeros);
  expect(readdirSync(box.folder)).toEqual([]);
  mkdirSync(box.home.root);
  expect(await box.json('stats')).toMatchObject(zeros);
  expect(await box.text('stats')).toContain('wellworn demo');
  expect(await box.json('chains')).toEqual({ chains: [] });
  expect(readdirSync(box.home.root)).toEqual([]);
});

test('counts each step once, and tells deopts from other live steps', async () => {
  const box = new Sandbox();
  await seed(box.home, {
    chains: [{ id: 'c1', state: 'promoted', program: EMPTY_PROGRAM }, { id: 'cold' }],
    steps: [
      [10, { outcome: 'served', chain: 'c1' }],
      [2, { outcome: 'audited', reason: 'audit', agreed: 1, chain: 'c1' }],
      [1, { outcome: 'audited', reason: 'audit', agreed: 0, chain: 'c1' }],
      [3, { reason: 'new-words', deopt: 1, chain: 'c1' }],
      [4, { reason: 'no-chain', chain: 'cold' }],
    ],
  });
  const stats = await box.json('stats');
  expect(stats).toMatchObject({ steps: 20, served: 10, audited: 3, live: 7, audits: { compared: 3, agreed: 2 } });
  expect([stats.deopts, stats.otherLive]).toEqual([{ 'new-words': 3 }, { 'no-chain': 4 }]);
  expect(stats.chains).toMatchObject([{ id: 'c1', state: 'promoted', steps: 16, served: 10 }]);
  const text = await box.text('stats');
  expect(text).toContain('Saved 10 of 20 model calls (50%)');
  expect(text).toContain('1 promoted, 0 shadow, 0 demoted');
  expect(text).toContain(`Deopts: 3 of 7 live steps\n  new-words  3  ${REASONS['new-words'].meaning}`);
});

test('says what allowing a tool would save, until it is allowed', async () => {
  const box = new Sandbox();
  const barred = { reason: 'not-allowed', deopt: 1, detail: 'open_valve' };
  await seed(box.home, {
    steps: [
      [5, { ...barred, agreed: 1 }],
      [1, { ...barred, agreed: 0 }],
    ],
  });
  expect((await box.json('stats')).notAllowed).toEqual([{ tool: 'open_valve', steps: 6, agreed: 5 }]);
  expect(await box.text('stats')).toContain('`wellworn allow open_valve` would have saved up to 6');
  await box.text('allow', 'open_valve');
  expect((await box.json('stats')).notAllowed).toEqual([]);
});

test('names lost steps, a missing embedding model and a bad config', async () => {
  const box = new Sandbox();
  const embedder = { state: 'unavailable', problem: 'fetch failed', fix: 'Name a folder.' };
  await seed(box.home, {
    events: [
      { kind: 'dropped', detail: '12 steps' },
      { kind: 'dropped', detail: '3 steps' },
      { kind: 'unreadable-spool', detail: '2 lines' },
    ],
    meta: [{ key: 'embedder', value: JSON.stringify(embedder) }],
  });
  box.configure({ budget: { read: 2 } });
  expect(await box.json('stats')).toMatchObject({ dropped: 15, unreadableLines: 2, embedder });
  const text = await box.text('stats');
  for (const part of ['15 steps dropped', 'fetch failed', 'Name a folder.', 'budget.read'])
    expect(text).toContain(part);
});

test('escape codes in names reach the terminal as text, and JSON keeps their value', async () => {
  const box = new Sandbox();
  await seed(box.home, {
    agent: HOSTILE,
    chains: [{ id: 'c1', anchor: `after ${HOSTILE}`, program: EMPTY_PROGRAM }],
    steps: [[1, { reason: 'not-allowed', deopt: 1, detail: HOSTILE }]],
  });
  for (const args of [['stats'], ['chains'], ['show', 'c1']]) {
    expect(await box.text(...args)).toContain(HOSTILE_SPELLED);
    for (const format of [[], ['--json']]) {
      expect((await box.text(...args, ...format)).replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    }
  }
  expect((await box.json('stats')).notAllowed[0].tool).toBe(HOSTILE);
});

test('a broken store is an error that says what to do', async () => {
  const box = new Sandbox();
  mkdirSync(box.home.root);
  writeFileSync(box.home.store, 'This is no database. '.repeat(20));
  const { code, stderr } = await box.run('stats');
  expect(code).toBe(1);
  expect(stderr).toMatch(/store\.db cannot be opened.*\n.*wellworn daemon stop/);
});
