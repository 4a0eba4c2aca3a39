import { mkdtempSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterAll, expect, test } from 'vitest';
import { LOG_LIMITS } from '../../../daemon/logs/limits.js';
import { readLog } from '../../../daemon/logs/runs.js';
import { call, exchange, jsonLines, renewal, reply } from '../eval/kit.js';

const folder = mkdtempSync(join(tmpdir(), 'ww-logs-'));
afterAll(() => rmSync(folder, { recursive: true }));

function saved(content: string | Buffer, name = 'runs.jsonl'): string {
  writeFileSync(join(folder, name), content);
  return join(folder, name);
}

const GREETING = exchange('Grüß dich\u2028你好', reply('Hello'));
const CLEAN = jsonLines([GREETING, renewal(1)]);
const nested = (levels: number): string => '['.repeat(levels) + ']'.repeat(levels);

test.each<[string, string | Buffer, string?]>([
  ['a clean file', CLEAN],
  ['a byte-order mark', `\uFEFF${CLEAN}`],
  ['files with byte-order marks, joined', CLEAN.replace(/(^|\n)\{/g, '$1\uFEFF{')],
  ['CRLF', CLEAN.replaceAll('\n', '\r\n')],
  ['CR', CLEAN.replaceAll('\n', '\r')],
  ['blank lines', `\n \n${CLEAN.replaceAll('\n', '\n\t\n')}`],
  ['no last newline', CLEAN.trimEnd()],
  ['gzip', gzipSync(`\uFEFF${CLEAN}`), 'runs.jsonl.GZ'],
  ['gzip files, joined', Buffer.concat(CLEAN.split(/(?<=\n)/).map((line) => gzipSync(line))), 'runs.gz'],
])('reads %s', async (_, content, name) => {
  const runs = await readLog(saved(content, name));
  expect(runs.map(({ messages }) => messages.length)).toEqual([2, 7]);
  expect(runs[0]).toMatchObject(GREETING);
});

test('ignores unknown keys and unanswered runs, and numbers lines as an editor does', async () => {
  const file = saved(`\n${jsonLines([{ messages: [] }, { ...GREETING, model: null, reward: 1 }])}`);
  expect(await readLog(file)).toEqual([{ ...GREETING, model: null, line: 3 }]);
});

test('takes arguments and results that were logged as objects', async () => {
  const messages = [
    { role: 'assistant', tool_calls: [{ function: { name: 'get_loan', arguments: { loan: 1 } } }] },
    { role: 'tool', content: { copy: 2 } },
  ];
  const [run] = await readLog(saved(jsonLines([{ messages }])));
  expect(run?.messages).toMatchObject([
    { tool_calls: [{ function: { arguments: '{"loan":1}' } }] },
    { content: '{"copy":2}' },
  ]);
});

test.each<[unknown, string]>([
  ['{"messages": [', 'not a whole JSON value'],
  [[GREETING], 'a JSON list'],
  [{ text: 'Hello' }, 'not an object with "messages"'],
  [{ messages: [{ role: 'bot' }] }, 'messages[0].role'],
  [{ messages: [{ role: 'user', content: 7 }] }, 'messages[0].content: expected a string or a list of parts'],
  [{ messages: [{ role: 'assistant', function_call: {} }] }, 'only "tool_calls" is read'],
  [{ messages: [{ role: 'assistant', content: [{ type: 'tool_use' }] }] }, '"tool_use" part'],
  [{ ...GREETING, tools: [{ name: 'get_loan' }] }, 'tools[0].function'],
  [{ messages: Array(2001).fill(reply('Hello')) }, 'more than 2000'],
  [`{"messages": ${nested(100_000)}}`, 'levels deep'],
  [{ messages: [call('get_loan', JSON.parse(nested(100)))] }, 'arguments nested'],
])('names the line and the cause of bad line %#', async (line, cause) => {
  const file = saved(`${CLEAN}\n${typeof line === 'string' ? line : JSON.stringify(line)}\n${CLEAN}`);
  const { badLines } = await readLog(file).catch((error) => error);
  expect(badLines).toEqual([expect.stringMatching(/^line 4: /)]);
  expect(badLines[0]).toContain(cause);
});

test('stops at the fifth bad line', async () => {
  const { badLines } = await readLog(saved('a,b\n'.repeat(100))).catch((error) => error);
  expect(badLines.slice(4)).toEqual([expect.stringMatching(/^line 5: /), '(read no further)']);
});

test.each<[string, () => string]>([
  ['does not exist', () => join(folder, 'absent')],
  ['is a folder', () => folder],
  ['nothing to replay', () => saved('\n')],
  ['Save it as UTF-8', () => saved(Buffer.from(`\uFEFF${CLEAN}`, 'utf16le'))],
  ['a name that ends in .gz', () => saved(gzipSync(CLEAN))],
  ['not a whole gzip file', () => saved(gzipSync(CLEAN).subarray(0, -20), 'cut.gz')],
  ['200,000 lines', () => saved('{}\n'.repeat(LOG_LIMITS.lines + 1))],
  ['200,000 steps', () => saved(jsonLines(Array(101).fill({ messages: Array(2000).fill(reply('Hello')) })))],
])('says of a file: %s', async (message, file) => {
  await expect(readLog(file())).rejects.toThrow(message);
});

test('refuses a file past the size limit, before or after gunzip', async () => {
  const large = saved('');
  truncateSync(large, LOG_LIMITS.mebibytes * 2 ** 20 + 1);
  const packed = Buffer.concat(Array(LOG_LIMITS.mebibytes + 1).fill(gzipSync(Buffer.alloc(2 ** 20))));
  for (const file of [large, saved(packed, 'large.gz')]) await expect(readLog(file)).rejects.toThrow('256 MiB');
});
