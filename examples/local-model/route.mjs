// Routes messages with a local model behind `wellworn proxy`, and measures what the proxy saved. See README.md.
//
//   node examples/local-model/route.mjs messages.txt
import { readFileSync } from 'node:fs';
import OpenAI from 'openai';

const PROXY_URL = process.env.PROXY_URL ?? 'http://127.0.0.1:8787/v1';
const MODEL_URL = process.env.MODEL_URL ?? 'http://127.0.0.1:8080/v1';
/** As many as llama-server has slots. On a CPU it is several times as fast when it can batch. */
const AT_ONCE = 16;
const PARTS = 4;

const LABELS = ['weather', 'music', 'food'];
const PROMPT = `Say what the message is about, in one word: ${LABELS.join(', ')}.`;
/** With this, llama.cpp lets the model say nothing but a label. */
const GRAMMAR = `root ::= ${LABELS.map((label) => JSON.stringify(label)).join(' | ')}`;

async function route(client, message) {
  const messages = [
    { role: 'system', content: PROMPT },
    { role: 'user', content: message },
  ];
  const { data, response } = await client.chat.completions
    .create({ model: 'smollm2', temperature: 0, grammar: GRAMMAR, messages })
    .withResponse();
  return { message, label: data.choices[0].message.content, served: response.headers.get('x-wellworn') === 'served' };
}

/** Gives the answers in the order of the messages, and the time that a message took on average. */
async function routeAll(baseURL, messages) {
  const client = new OpenAI({ baseURL, apiKey: 'none' });
  const started = performance.now();
  const queue = messages.entries();
  const answers = [];
  async function work() {
    for (const [index, message] of queue) answers[index] = await route(client, message);
  }
  await Promise.all(Array.from({ length: AT_ONCE }, work));
  return { answers, msEach: (performance.now() - started) / messages.length };
}

/** Only to measure, the served messages are then put to the model too, past the proxy, for its answers and its pace. */
async function measure(messages) {
  const proxied = await routeAll(PROXY_URL, messages);
  const served = proxied.answers.filter((answer) => answer.served);
  const direct = await routeAll(
    MODEL_URL,
    served.map(({ message }) => message),
  );
  const wrong = served.filter(({ label }, index) => label !== direct.answers[index].label);
  return { ...proxied, served: served.length, wrong: wrong.length, modelMsEach: direct.msEach };
}

const share = (part, whole) => `${part} of ${whole} (${((100 * part) / (whole || 1)).toFixed(1)}%)`;

function describe({ answers, served, wrong, msEach, modelMsEach }) {
  const pace = `${msEach.toFixed(0)} ms a message`;
  if (!served) return `none saved; ${pace}`;
  const speedUp = `${(modelMsEach / msEach).toFixed(1)} times the pace of the model alone (${modelMsEach.toFixed(0)} ms)`;
  return `saved ${share(served, answers.length)}, wrong ${share(wrong, served)}; ${pace}, ${speedUp}`;
}

async function main(file) {
  if (!file) throw new Error('Name a text file that has one message on each line.');
  const lines = readFileSync(file, 'utf8').split(/[\r\n]+/);
  const messages = lines.map((line) => line.trim()).filter(Boolean);
  if (!messages.length) throw new Error(`${file} has no messages.`);

  const parts = [];
  const size = Math.ceil(messages.length / PARTS);
  for (let start = 0; start < messages.length; start += size) {
    const part = await measure(messages.slice(start, start + size));
    console.log(`Messages ${start + 1} to ${start + part.answers.length}: ${describe(part)}`);
    parts.push(part);
  }
  const sum = (key) => parts.reduce((total, part) => total + part[key], 0);
  console.log(`In all: saved ${share(sum('served'), messages.length)}, wrong ${share(sum('wrong'), sum('served'))}`);
  const given = parts.flatMap(({ answers }) => answers.map(({ label }) => label));
  const routed = LABELS.map((label) => `${label} ${given.filter((other) => other === label).length}`);
  console.log(`Routed to: ${routed.join(', ')}`);
}

await main(process.argv[2]).catch((error) => {
  const isDown = error instanceof OpenAI.APIConnectionError || error.status === 502;
  console.error(isDown ? `Start the proxy at ${PROXY_URL} and the model at ${MODEL_URL} first.` : error.message);
  process.exitCode = 1;
});
