// The tutorial's agent, which renews library loans. Its model is a script, so it needs no key and costs nothing.
//
//   node examples/desk.mjs --runs 800 --log calls.jsonl   logs each model call, without Wellworn
//   node examples/desk.mjs --runs 800                     runs with Wellworn
//   node examples/desk.mjs "Please renew loan LN-10482."  answers one message, and says who took each step
import { randomInt, randomUUID } from 'node:crypto';
import { appendFileSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { createShim } from 'wellworn';

const { values, positionals } = parseArgs({
  options: { runs: { type: 'string', default: '0' }, log: { type: 'string' } },
  allowPositionals: true,
});

const tool = (name, description, argument) => ({
  type: 'function',
  function: {
    name,
    description,
    parameters: { type: 'object', properties: { [argument]: { type: 'string' } }, required: [argument] },
  },
});
const tools = [tool('get_loan', 'Finds a loan', 'loan'), tool('renew_copy', 'Renews the loan of a copy', 'copy')];

const TOOLS = {
  get_loan: ({ loan }) => ({ loan, copy: `CP-${randomInt(10_000, 99_999)}`, reserved: loan.endsWith('0') }),
  renew_copy: ({ copy }) => ({ copy, state: 'renewed' }),
};

function scriptedTurn(messages) {
  const say = (content) => ({ role: 'assistant', content });
  const call = (name, args) => ({
    role: 'assistant',
    tool_calls: [{ id: `call_${randomUUID()}`, type: 'function', function: { name, arguments: JSON.stringify(args) } }],
  });
  const [, question, , found, , renewed] = messages;
  const loan = /LN-\d+/.exec(question.content)?.[0];
  if (!loan || /\bnot\b|n't/.test(question.content)) return say('I have changed nothing. How else can I help?');
  if (!found) return call('get_loan', { loan });
  const { copy, reserved } = JSON.parse(found.content);
  if (reserved) return say(`Loan ${loan} cannot be renewed, because another reader has reserved the book.`);
  return renewed ? say(`Loan ${loan} is renewed.`) : call('renew_copy', { copy });
}

/** Stands in for `fetch` to a provider. */
async function scriptedModel(_url, { body }) {
  const request = JSON.parse(body);
  const message = scriptedTurn(request.messages);
  const response = { choices: [{ message, finish_reason: message.tool_calls ? 'tool_calls' : 'stop' }] };
  if (values.log) appendFileSync(values.log, `${JSON.stringify({ request, response })}\n`);
  return Response.json(response);
}

const shim = values.log ? undefined : createShim({ agent: 'desk', scope: 'library', fetch: scriptedModel });
const send = shim?.fetch ?? scriptedModel;

/** An ordinary tool loop. `onStep` gets the headers of each response, and its message. */
async function answer(question, onStep) {
  const messages = [
    { role: 'system', content: 'You renew library loans, unless the book is reserved.' },
    { role: 'user', content: question },
  ];
  for (;;) {
    const body = JSON.stringify({ model: 'gpt-4o', messages, tools });
    const response = await send('https://scripted.invalid/v1/chat/completions', { method: 'POST', body });
    const [{ message }] = (await response.json()).choices;
    onStep(response.headers, message);
    if (!message.tool_calls) return;
    messages.push(message);
    for (const { id, function: called } of message.tool_calls) {
      const result = TOOLS[called.name](JSON.parse(called.arguments));
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
}

const OPENINGS = ['Please renew loan', 'I would like to renew', 'Renew'];
let outcomes = [];
for (let run = 1; run <= Number(values.runs); run += 1) {
  const question = `${OPENINGS[run % OPENINGS.length]} LN-${randomInt(10_000, 99_999)}.`;
  await answer(question, (headers) => outcomes.push(headers.get('x-wellworn')));
  // Real traffic leaves the daemon time to learn. This script is too fast for that, so it waits.
  if (run % 20 === 0) await shim?.sync();
  if (run % 200 === 0 && shim) {
    const served = outcomes.filter((outcome) => outcome === 'served').length;
    console.log(`runs ${run - 199} to ${run}: ${served} of ${outcomes.length} steps served`);
    outcomes = [];
  }
}

for (const question of positionals) {
  await shim?.sync();
  await answer(question, (headers, { content, tool_calls: [call] = [] }) => {
    const who = [headers.get('x-wellworn'), headers.get('x-wellworn-reason')].filter(Boolean).join(': ');
    console.log(who.padEnd(20), content ?? `${call.function.name} ${call.function.arguments}`);
  });
}
await shim?.close();
