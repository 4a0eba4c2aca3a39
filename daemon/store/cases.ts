// Rebuilds a chain's cases from the stored steps, messages and prompts.

import type { Case } from '../../models/case.js';
import { digest } from '../../runtime/core/json.js';
import { promptInput, Scene } from '../../runtime/core/messages/context.js';
import { type Message, type Turn, turnKey } from '../../runtime/core/messages/message.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { findClock } from '../../runtime/core/text/clock.js';
import type { Template } from '../../runtime/core/text/template.js';
import { decodeVector } from '../../runtime/shim/link.js';
import type { Store } from './tables.js';
import { inBatches } from './write.js';

export async function loadTexts(store: Store, hashes: string[]): Promise<Map<string, string>> {
  const texts = new Map<string, string>();
  for (const batch of inBatches([...new Set(hashes)])) {
    for (const { hash, text } of await store.selectFrom('texts').selectAll().where('hash', 'in', batch).execute())
      texts.set(hash, text);
  }
  return texts;
}

/** Gives the history that ends in a message, or nothing if a part of it is gone. Histories share their messages. */
export async function loadHistories(store: Store, lasts: string[]): Promise<(last: string) => Message[] | undefined> {
  const links = new Map<string, { parent: string; message: Message }>();
  for (let wanted = lasts; wanted.length; ) {
    const parents: string[] = [];
    for (const batch of inBatches([...new Set(wanted)])) {
      for (const { hash, parent, message } of await store
        .selectFrom('messages')
        .selectAll()
        .where('hash', 'in', batch)
        .execute()) {
        links.set(hash, { parent, message: JSON.parse(message) });
        parents.push(parent);
      }
    }
    wanted = parents.filter((hash) => hash && !links.has(hash));
  }
  return (last) => {
    const history: Message[] = [];
    for (let hash = last; hash; ) {
      const link = links.get(hash);
      if (!link) return undefined;
      history.push(link.message);
      hash = link.parent;
    }
    return history.reverse();
  };
}

const casesOf = (store: Store, chain: string, after: number) =>
  store.selectFrom('steps').where('chain', '=', chain).where('retired', '=', 0).where('seq', '>', after);

export async function countCases(store: Store, chain: string, after = 0): Promise<number> {
  const counted = casesOf(store, chain, after).select(({ fn }) => fn.countAll<number>().as('cases'));
  return (await counted.executeTakeFirstOrThrow()).cases;
}

/** The newest cases, oldest first. */
export async function loadCases(
  store: Store,
  chain: string,
  template: Template,
  after = 0,
  most: number = SETTINGS.casesPerChain,
): Promise<Case[]> {
  const rows = await casesOf(store, chain, after)
    .select(['seq', 'run', 'task', 'weight', 'prompt', 'history', 'turn'])
    .orderBy('seq', 'desc')
    .limit(most)
    .$narrowType<{ task: string; prompt: string; history: string; turn: string }>()
    .execute();
  const texts = await loadTexts(
    store,
    rows.map(({ prompt }) => prompt),
  );
  const prompts = new Map([...texts].map(([hash, text]) => [hash, promptInput(template, findClock(text))]));
  const historyOf = await loadHistories(
    store,
    rows.map(({ history }) => history),
  );
  return rows.reverse().flatMap(({ seq, run, task, weight, ...row }) => {
    const [prompt, history, turn] = [prompts.get(row.prompt), historyOf(row.history), JSON.parse(row.turn) as Turn];
    return prompt && history
      ? [{ seq, run, opening: task, task, weight, turn, key: turnKey(turn), scene: new Scene(prompt, history) }]
      : [];
  });
}

/** Gives each case its message's embedding, and returns the messages that have none yet. */
export async function loadVectors(store: Store, cases: Pick<Case, 'scene'>[]): Promise<string[]> {
  const texts = [...new Set(cases.map(({ scene }) => scene.message.text))];
  const vectors = new Map<string, Float32Array>();
  for (const batch of inBatches(texts.map((text) => digest(text)))) {
    const rows = await store.selectFrom('embeddings').selectAll().where('hash', 'in', batch).execute();
    for (const { hash, vector } of rows) vectors.set(hash, decodeVector(vector));
  }
  for (const { scene } of cases) scene.vector = vectors.get(digest(scene.message.text));
  return texts.filter((text) => !vectors.has(digest(text)));
}
