// The loopback provider's dialects for Vertex AI, Bedrock and Ollama. Bedrock's frames are made by AWS's own codec.
import { EventStreamCodec } from '@smithy/eventstream-codec';
import { hex, insist, Raw, sameIds, think, DIALECTS as USUAL } from '../../protocols/provider.js';

const codec = new EventStreamCodec(
  (bytes) => Buffer.from(bytes).toString(),
  (text) => Buffer.from(text),
);

function frames(events: [string, object][]): Raw {
  const encoded = events.map(([type, event]) => {
    const named = { ':event-type': type, ':message-type': 'event', ':content-type': 'application/json' };
    const headers = Object.fromEntries(Object.entries(named).map(([name, value]) => [name, { type: 'string', value }]));
    return codec.encode({ headers, body: Buffer.from(JSON.stringify(event)) });
  });
  return new Raw('application/vnd.amazon.eventstream', Buffer.concat(encoded));
}

function claude(body, kept, stream: boolean) {
  insist(body.anthropic_version && !body.model, 'the version belongs in the body, and the model in the path');
  return USUAL['/messages']({ ...body, model: 'claude-sonnet-4-5', stream }, kept);
}

function converse({ messages }) {
  const blocks = messages.flatMap(({ role, content }) => content.map((block) => ({ ...block, role })));
  sameIds(...['toolUse', 'toolResult'].map((kind) => blocks.flatMap((block) => block[kind]?.toolUseId ?? [])));
  const seen = blocks
    .filter(({ role }) => role === 'user')
    .map((block) => block.text ?? block.toolResult.content[0].text);
  const { name, args, say } = think(seen);
  return {
    call: name && { toolUseId: `tooluse_${hex()}`, name, input: args },
    text: say ?? 'Let me look.',
    stopReason: name ? 'tool_use' : 'end_turn',
    metadata: { usage: { inputTokens: 30, outputTokens: 5, totalTokens: 35 }, metrics: { latencyMs: 1 } },
  };
}

export const DIALECTS = {
  ':rawPredict': (body, kept) => claude(body, kept, false),
  ':streamRawPredict': (body, kept) => claude(body, kept, true),
  '/invoke': (body, kept) => claude(body, kept, false),
  '/invoke-with-response-stream': (body, kept) =>
    frames(claude(body, kept, true).map((event) => ['chunk', { bytes: btoa(JSON.stringify(event)) }])),

  '/converse'(body) {
    const { call, text, stopReason, metadata } = converse(body);
    const content = call ? [{ text }, { toolUse: call }] : [{ text }];
    return { output: { message: { role: 'assistant', content } }, stopReason, ...metadata };
  },

  '/converse-stream'(body) {
    const { call, text, stopReason, metadata } = converse(body);
    const pieces = (contentBlockIndex: number, whole: string, wrap) => [
      ...[whole.slice(0, 5), whole.slice(5)].map((piece) => [
        'contentBlockDelta',
        { contentBlockIndex, delta: wrap(piece) },
      ]),
      ['contentBlockStop', { contentBlockIndex }],
    ];
    const called = () => [
      ['contentBlockStart', { contentBlockIndex: 1, start: { toolUse: { ...call, input: undefined } } }],
      ...pieces(1, JSON.stringify(call.input), (input) => ({ toolUse: { input } })),
    ];
    return frames([
      ['messageStart', { role: 'assistant' }],
      ...pieces(0, text, (piece) => ({ text: piece })),
      ...(call ? called() : []),
      ['messageStop', { stopReason }],
      ['metadata', metadata],
    ]);
  },

  '/api/chat'({ model, messages, stream = true }) {
    for (const call of messages.flatMap((message) => message.tool_calls ?? []))
      insist(typeof call.function.arguments === 'object', 'arguments must be an object');
    const seen = messages.filter(({ role }) => role === 'user' || role === 'tool');
    const { name, args, say = '' } = think(seen.map(({ content }) => content));
    const tool_calls = name && [{ function: { name, arguments: args } }];
    const chunk = (message, more = {}) => ({
      model,
      message: { role: 'assistant', content: '', ...message },
      done: false,
      ...more,
    });
    const ending = { done: true, done_reason: 'stop', prompt_eval_count: 30, eval_count: 5 };
    if (!stream) return chunk({ content: say, thinking: 'Hm.', tool_calls }, ending);
    const pieces = [{ thinking: 'Hm.' }, { content: say.slice(0, 5) }, { content: say.slice(5), tool_calls }];
    const lines = [...pieces.map((piece) => chunk(piece)), chunk({}, ending)];
    return new Raw('application/x-ndjson', lines.map((line) => `${JSON.stringify(line)}\n`).join(''));
  },
};
