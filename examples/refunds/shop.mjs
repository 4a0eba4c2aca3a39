// A small shop with a scripted model, so that the examples in this folder need no key.

export const PROMPT = 'You handle refunds for a small shop.';

const tool = (name, description, properties) => ({
  type: 'function',
  function: { name, description, parameters: { type: 'object', properties, required: Object.keys(properties) } },
});
const order = { type: 'string' };

export const TOOLS = [
  tool('get_order', 'Looks up an order.', { order }),
  tool('stop_shipment', 'Stops the shipment of an order.', { order }),
  tool('refund_order', 'Pays an order back.', { order, amount: { type: 'number' } }),
];

/** The last three digits of an order's number are its total. */
export const shop = {
  get_order: ({ order }) => ({ order, total: Number(order.slice(-3)) + 0.5 }),
  stop_shipment: () => ({ stopped: true }),
  refund_order: () => ({ refunded: true }),
};

/** Takes the place of a provider's `fetch`. */
export async function scriptedModel(_url, { body }) {
  const { messages } = JSON.parse(body);
  const [found, ...writes] = messages.filter(({ role }) => role === 'tool');
  const [order] = messages[1].content.match(/A-\d+/) ?? [];
  const call = (name, args) => ({
    tool_calls: [{ id: crypto.randomUUID(), type: 'function', function: { name, arguments: JSON.stringify(args) } }],
  });
  let turn = { content: `Order ${order} is refunded.` };
  if (!order) turn = { content: 'Which order is it?' };
  else if (!found) turn = call('get_order', { order });
  else if (writes.length === 0) turn = call('stop_shipment', { order });
  else if (writes.length === 1) turn = call('refund_order', { order, amount: JSON.parse(found.content).total });
  const choice = { message: { role: 'assistant', ...turn }, finish_reason: turn.content ? 'stop' : 'tool_calls' };
  return Response.json({ id: crypto.randomUUID(), model: 'scripted', choices: [choice] });
}

/** A plain tool loop. Gives the reply, and who took each step. `fetch` ends at the scripted model, so nothing is sent. */
export async function runAgent(fetch, text) {
  const messages = [
    { role: 'system', content: PROMPT },
    { role: 'user', content: text },
  ];
  const steps = [];
  for (;;) {
    const body = JSON.stringify({ model: 'scripted', tools: TOOLS, messages });
    const response = await fetch('https://model.invalid/v1/chat/completions', { method: 'POST', body });
    const { message } = (await response.json()).choices[0];
    steps.push(response.headers.get('x-wellworn'));
    if (!message.tool_calls) return { reply: message.content, steps };
    messages.push(message);
    for (const { id, function: called } of message.tool_calls) {
      const result = shop[called.name](JSON.parse(called.arguments));
      messages.push({ role: 'tool', tool_call_id: id, content: JSON.stringify(result) });
    }
  }
}
