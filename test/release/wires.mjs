// Just enough of four protocols to ask a scripted model, and to answer as one. A stored chain is found by a hash of the
// request's setup, so changing what `request` sends makes the fixtures unreachable.

/** No socket is ever opened: the scripted model is a function that stands in for `fetch`. */
const ORIGIN = 'https://models.example';
const KEY = 'scripted-key';
export const MODEL = 'scripted';
export const SNAPSHOT = 'scripted-2026-01-15';

const post = (path, headers, body) => ({ url: ORIGIN + path, headers, body });
const bearer = { authorization: `Bearer ${KEY}` };
const declared = ({ name, description, schema }) => ({ name, description, parameters: schema });

/** A turn is `{ tool, args, id }` or `{ reply }`. One in `past` also has its `result`, and whether that `failed`. */
export const WIRES = {
  chat: {
    request: ({ system, user, tools }, past) =>
      post('/v1/chat/completions', bearer, {
        model: MODEL,
        temperature: 0,
        ...(tools.length && { tools: tools.map((tool) => ({ type: 'function', function: declared(tool) })) }),
        messages: [
          { role: 'system', content: system },
          { role: 'user', content: user },
          ...past.flatMap((turn) => [
            chatMessage(turn),
            { role: 'tool', tool_call_id: turn.id, content: JSON.stringify(turn.result) },
          ]),
        ],
      }),
    answer: (turn, id) => ({
      id: `chatcmpl-${id}`,
      object: 'chat.completion',
      model: SNAPSHOT,
      choices: [{ index: 0, message: chatMessage(turn), finish_reason: turn.tool ? 'tool_calls' : 'stop' }],
      usage: { prompt_tokens: 120, completion_tokens: 20, total_tokens: 140 },
    }),
    read({ choices: [{ message }] }) {
      const [call] = message.tool_calls ?? [];
      if (!call) return { reply: message.content };
      return { id: call.id, tool: call.function.name, args: JSON.parse(call.function.arguments) };
    },
  },

  anthropic: {
    request: ({ system, user, tools }, past) =>
      post(
        '/v1/messages',
        { 'x-api-key': KEY, 'anthropic-version': '2023-06-01' },
        {
          model: MODEL,
          max_tokens: 500,
          system,
          tools: tools.map(({ name, description, schema }) => ({ name, description, input_schema: schema })),
          messages: [
            { role: 'user', content: user },
            ...past.flatMap((turn) => [
              { role: 'assistant', content: [anthropicBlock(turn)] },
              { role: 'user', content: [anthropicResult(turn)] },
            ]),
          ],
        },
      ),
    answer: (turn, id) => ({
      id: `msg_${id}`,
      type: 'message',
      role: 'assistant',
      model: SNAPSHOT,
      content: [anthropicBlock(turn)],
      stop_reason: turn.tool ? 'tool_use' : 'end_turn',
      usage: { input_tokens: 120, output_tokens: 20 },
    }),
    read: ({ content: [block] }) =>
      block.type === 'text' ? { reply: block.text } : { id: block.id, tool: block.name, args: block.input },
  },

  // The agents on the last two make one call and end, so these carry no history.
  responses: {
    request: ({ system, user, tools }) =>
      post('/v1/responses', bearer, {
        model: MODEL,
        store: false,
        instructions: system,
        tools: tools.map((tool) => ({ type: 'function', ...declared(tool) })),
        input: [{ role: 'user', content: user }],
      }),
    answer: ({ id: call_id, tool: name, args }, id) => ({
      id: `resp_${id}`,
      object: 'response',
      status: 'completed',
      model: SNAPSHOT,
      output: [{ type: 'function_call', id: `fc_${id}`, call_id, name, arguments: JSON.stringify(args) }],
      usage: { input_tokens: 120, output_tokens: 20, total_tokens: 140 },
    }),
    read: ({ output: [call] }) => ({ id: call.call_id, tool: call.name, args: JSON.parse(call.arguments) }),
  },

  gemini: {
    request: ({ system, user, tools }) =>
      post(
        `/v1beta/models/${MODEL}:generateContent`,
        { 'x-goog-api-key': KEY },
        {
          systemInstruction: { parts: [{ text: system }] },
          tools: [{ functionDeclarations: tools.map(declared) }],
          contents: [{ role: 'user', parts: [{ text: user }] }],
        },
      ),
    answer: ({ tool: name, args }, id) => ({
      responseId: id,
      modelVersion: SNAPSHOT,
      candidates: [{ content: { role: 'model', parts: [{ functionCall: { name, args } }] }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 120, candidatesTokenCount: 20, totalTokenCount: 140 },
    }),
    read({ candidates: [{ content }] }) {
      const { id, name, args } = content.parts[0].functionCall;
      return { id, tool: name, args };
    },
  },
};

function chatMessage({ id, tool: name, args, reply }) {
  if (!name) return { role: 'assistant', content: reply };
  const call = { id, type: 'function', function: { name, arguments: JSON.stringify(args) } };
  return { role: 'assistant', content: null, tool_calls: [call] };
}

function anthropicBlock({ id, tool: name, args: input, reply: text }) {
  return name ? { type: 'tool_use', id, name, input } : { type: 'text', text };
}

function anthropicResult({ id, result, failed }) {
  const content = failed ? result : JSON.stringify(result);
  return { type: 'tool_result', tool_use_id: id, content, ...(failed && { is_error: true }) };
}
