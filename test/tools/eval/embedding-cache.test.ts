import { appendFileSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { READING } from '../../../runtime/core/settings.js';
import { CachingEmbedder } from '../../../tools/eval/embedding-cache.js';

function newFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), 'ww-cache-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Embeds the texts through the cache, with a scripted model. Gives their first numbers, and what the model was asked. */
async function replayed(folder: string, texts: string[], scale = 1) {
  const asked: string[] = [];
  const embed = async (text: string) => {
    if (texts.includes(text)) asked.push(text);
    return new Float32Array(READING.embeddingSize).fill(scale * text.length);
  };
  const cache = new CachingEmbedder({ embed, status: { state: 'ready' }, pid: undefined }, folder);
  const firsts = [];
  for (const text of texts) firsts.push((await cache.embed(text))?.[0]);
  cache.save();
  return { asked, firsts };
}

test('a text is embedded once, and the file holds no text and is for its owner alone', async () => {
  const folder = newFolder();
  await replayed(folder, ['my secret']);
  expect(await replayed(folder, ['my secret', 'new'])).toEqual({ asked: ['new'], firsts: [9, 3] });
  const file = join(folder, String(readdirSync(folder)));
  expect(readFileSync(file, 'utf8')).not.toContain('secret');
  expect(statSync(file).mode & 0o777).toBe(0o600);
});

test("another model gets none of the first one's vectors", async () => {
  const folder = newFolder();
  await replayed(folder, ['one']);
  expect(await replayed(folder, ['one'], 2)).toEqual({ asked: ['one'], firsts: [6] });
});

test('a line that was cut short is passed over, and spoils no other', async () => {
  const folder = newFolder();
  await replayed(folder, ['one']);
  const file = join(folder, String(readdirSync(folder)));
  appendFileSync(file, readFileSync(file, 'utf8').slice(0, 100));
  await replayed(folder, ['three']);
  expect(await replayed(folder, ['one', 'three'])).toEqual({ asked: [], firsts: [3, 5] });
});
