// What the benchmarks share: a scripted model in another process, a home with a daemon, and timing.
import { execFileSync, fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { createShim } from 'wellworn';
import { homeAt } from '../../dist/runtime/shim/home.js';

export const BIN = fileURLToPath(new URL('../../dist/tools/cli/bin.js', import.meta.url));

// These headers steer the scripted model. Taken for credentials, they would give each call a scope of its own.
process.env.WELLWORN_NOT_CREDENTIALS = 'x-call x-pause';

const WORDS = 'the parcel must leave dock before noon unless a driver reports damage to its label or seal'.split(' ');
let state = 1;
export const seed = (number) => {
  state = number;
};
export const random = (below) => {
  state = (state * 48271) % 2147483647;
  return state % below;
};
export const prose = (bytes) =>
  Array.from({ length: bytes / 4 }, () => WORDS[random(WORDS.length)])
    .join(' ')
    .slice(0, bytes);
export const newId = () => `P-${10_000_000 + random(89_999_999)}`;

const tool = (name) => ({
  type: 'function',
  function: {
    name,
    description: 'Gets the record of one thing in the depot. '.repeat(7),
    parameters: { type: 'object', properties: { id: { type: 'string' } }, required: ['id'] },
  },
});
const TOOLS = ['get_parcel', 'get_shelf', 'get_van', 'get_driver', 'get_route', 'get_dock'].map(tool);
const PROMPT = prose(5000);

/** About 8 KB, and whatever the messages add. */
export const bodyOf = (messages) =>
  JSON.stringify({ model: 'scripted', messages: [{ role: 'system', content: PROMPT }, ...messages], tools: TOOLS });
export const user = (content) => ({ role: 'user', content });
export function exchange(name, id, result) {
  const call = { id: `call_${random(1e9)}`, type: 'function', function: { name, arguments: JSON.stringify({ id }) } };
  return [
    { role: 'assistant', content: null, tool_calls: [call] },
    { role: 'tool', tool_call_id: call.id, content: JSON.stringify(result) },
  ];
}

/** The model reads no request: a header tells it what to call. */
export async function startModel() {
  const child = fork(fileURLToPath(new URL('model.mjs', import.meta.url)));
  const [port] = await once(child, 'message');
  const send = (through, body, call = 'get_parcel P-1', more = {}) =>
    through(`http://127.0.0.1:${port}/v1/chat/completions`, {
      method: 'POST',
      headers: { authorization: 'Bearer bench', 'content-type': 'application/json', 'x-call': call, ...more },
      body,
    });
  const ask = async (...args) => {
    const response = await send(...args);
    await response.json();
    return response.headers.get('x-wellworn');
  };
  return { base: `http://127.0.0.1:${port}/v1`, send, ask, stop: () => child.kill() };
}

export function startHome(config = {}, { daemon = true, database = undefined } = {}) {
  const home = { ...homeAt(mkdtempSync(join(tmpdir(), 'wellworn-bench-'))), database };
  writeFileSync(home.config, JSON.stringify({ audit: { read: 0 }, embeddings: false, ...config }));
  const cli = (...words) =>
    JSON.parse(
      execFileSync(process.execPath, [BIN, ...words, '--json', '--home', home.root], {
        env: { ...process.env, WELLWORN_DATABASE_URL: database },
      }),
    );
  if (daemon) cli('daemon', 'start');
  const shim = createShim({ home: home.root, autostart: false });
  const stop = async () => {
    await shim.close();
    cli('daemon', 'stop');
    rmSync(home.root, { recursive: true });
  };
  return { home, cli, shim, stop };
}

export const median = (numbers) => numbers.toSorted((a, b) => a - b)[Math.floor(numbers.length / 2)];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Medians in ms. The rivals take turns, so that noise falls on all alike; the first third is a warm-up. */
export async function race(rounds, prepare, ...rivals) {
  const times = rivals.map(() => []);
  for (let round = 0; round < rounds; round += 1) {
    const input = await prepare(round);
    for (const turn of rivals.keys()) {
      const index = (turn + round) % rivals.length;
      times[index].push(await timed(() => rivals[index](input)));
    }
  }
  return times.map((all) => median(all.slice(rounds / 3)));
}

export function expectOutcome(wanted, got) {
  if (got !== wanted) throw new Error(`a step was ${got}, and the benchmark is of ${wanted} ones`);
}

export function showHeading() {
  const node = `Node.js ${process.version}`;
  console.log(`${node.padEnd(66)}${'figure'.padStart(11)}${'baseline'.padStart(11)}${'ratio'.padStart(7)}`);
}

export function show(what, figure, baseline, unit, most) {
  const [ratio, written] = [figure / baseline, (number) => `${Number(number.toPrecision(3))} ${unit}`.padStart(11)];
  const verdict = most === undefined ? '' : `${ratio <= most ? 'holds' : 'MISSES'} (at most ${most})`;
  console.log(`${what.padEnd(66)}${written(figure)}${written(baseline)}${ratio.toFixed(2).padStart(7)}  ${verdict}`);
}

/** Stands in for `fetch` and the scripted model together, where only the shim's own work is to be measured. */
export async function answerWith(_url, { headers }) {
  const [name, id] = new Headers(headers).get('x-call').split(' ');
  const call = { id: `call_${random(1e9)}`, type: 'function', function: { name, arguments: JSON.stringify({ id }) } };
  const choice = { index: 0, finish_reason: 'tool_calls', message: { role: 'assistant', tool_calls: [call] } };
  return Response.json({ id: `chatcmpl-${random(1e9)}`, model: 'scripted', choices: [choice] });
}

/** Makes a call through a shim whose `fetch` is `answerWith`. */
export const postTo = (shim, body, call) =>
  shim.fetch('http://127.0.0.1/v1/chat/completions', {
    method: 'POST',
    headers: { authorization: 'Bearer bench', 'x-call': call },
    body,
  });
