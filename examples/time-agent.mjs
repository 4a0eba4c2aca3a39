// A small agent that tells the time anywhere, on OpenAI or any compatible endpoint. Wellworn is the marked line.
//
//   OPENAI_API_KEY=... node examples/time-agent.mjs "What time is it in Lisbon?" "What time is it in Nairobi?"
import OpenAI from 'openai';
import { createShim } from 'wellworn';

const client = new OpenAI({
  fetch: createShim().fetch, // The one change.
});

const tools = [
  {
    type: 'function',
    function: {
      name: 'get_time',
      description: 'Gets the time now in an IANA time zone, such as Europe/Lisbon',
      parameters: { type: 'object', properties: { zone: { type: 'string' } }, required: ['zone'] },
    },
  },
];

function getTime({ zone }) {
  try {
    return { time: new Date().toLocaleTimeString('en-GB', { timeZone: zone, timeStyle: 'short' }) };
  } catch (error) {
    return { error: error.message };
  }
}

async function answer(question) {
  const messages = [
    { role: 'system', content: 'Look up the time with get_time. Reply with exactly "It is HH:MM in PLACE."' },
    { role: 'user', content: question },
  ];
  for (let step = 0; step < 5; step += 1) {
    const { data, response } = await client.chat.completions
      .create({ model: process.env.OPENAI_MODEL ?? 'gpt-4o-mini', messages, tools })
      .withResponse();
    // Optional: who answered this step, and why.
    console.error(`  ${response.headers.get('x-wellworn')} (${response.headers.get('x-wellworn-reason')})`);
    const { message } = data.choices[0];
    if (!message.tool_calls?.length) return message.content;
    messages.push(message);
    for (const call of message.tool_calls) {
      const result = getTime(JSON.parse(call.function.arguments));
      messages.push({ role: 'tool', tool_call_id: call.id, content: JSON.stringify(result) });
    }
  }
  throw new Error('The model kept calling tools.');
}

const questions = process.argv.slice(2);
for (const question of questions.length ? questions : ['What time is it in Lisbon?']) {
  console.log(await answer(question));
}
