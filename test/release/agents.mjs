// The scripted agents that the fixtures were learned from. The fixtures hold their prompts, tools and habits, so add
// an agent for a later release rather than change one.
import { createHash } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { WIRES } from './wires.mjs';

/** The same seed always gives the same throws, and two seeds give unrelated ones. */
function dice(seed) {
  let thrown = 0;
  const int = (low, high) => {
    thrown += 1;
    return low + (createHash('sha256').update(`${seed} ${thrown}`).digest().readUInt32BE() % (high - low + 1));
  };
  const pick = (items) => items[int(0, items.length - 1)];
  const syllable = () => pick([...'aeiou']) + pick([...'klmnrst']);
  const name = () => pick([...'BDGKLMNPRSTV']) + syllable() + syllable() + syllable();
  return { int, pick, name, id: (prefix) => `${prefix}-${int(10_000, 99_999)}` };
}

const tool = (name, types, optional = []) => ({
  name,
  description: `The tool ${name}.`,
  schema: {
    type: 'object',
    properties: Object.fromEntries(Object.entries(types).map(([key, type]) => [key, { type }])),
    required: Object.keys(types).filter((key) => !optional.includes(key)),
  },
});

const GOODS = {
  pets: `dog cat hamster parrot rabbit puppy kitten ferret gerbil canary goldfish tortoise pony poodle beagle terrier
    labrador spaniel iguana gecko budgie chinchilla bulldog dachshund`,
  music: `guitar violin piano trumpet cello flute clarinet saxophone trombone banjo harp oboe ukulele accordion drums
    harmonica mandolin viola tuba bassoon synthesizer xylophone bagpipes fiddle`,
  food: `bread cheese pasta rice tomatoes onions yogurt butter sausages potatoes carrots noodles soup lettuce bacon
    cereal apples bananas beans pizza salad spinach mushrooms oranges`,
};

const stockCheck = (wire) => (roll) => {
  const item = roll.id('S');
  return {
    wire,
    system: 'You check the stock.',
    tools: [tool('check_stock', { item: 'string' })],
    user: `Is ${item} in stock?`,
    turns: [{ tool: 'check_stock', args: { item } }],
  };
};

const weighing = ({ int, id }) => {
  const [parcel, grams] = [id('P'), int(100, 900)];
  return {
    wire: 'chat',
    system: 'You turn a note into JSON.',
    tools: [],
    user: `${parcel} weighs ${grams} g`,
    turns: [{ reply: JSON.stringify({ parcel, weight: { grams } }, null, 2) }],
  };
};

/** Each makes one run: what is asked, and the `turns` that the scripted model takes. */
const AGENTS = {
  /** A read, a write in a loop and a reply. Its prompt has a clock, which the write uses, and a hole, which the reply uses. */
  shop({ int, pick, name, id }) {
    const [account, first, day] = [id('A'), name(), `2026-0${int(1, 9)}-${int(10, 28)}`];
    const orders = Array.from({ length: int(1, 3) }, () => id('O'));
    return {
      wire: 'chat',
      system: `You close accounts for a shop. Today is ${day}.\nYou speak with ${first} ${name()}.\nBe brief.`,
      tools: [
        tool('get_account', { account: 'string' }),
        tool('cancel_order', { order: 'string', day: 'string', fee: 'number', cause: 'string' }),
      ],
      user: pick([`Cancel the orders of ${account}`, `Please empty account ${account}`]),
      turns: [
        { tool: 'get_account', args: { account }, result: { orders } },
        ...orders.map((order) => ({
          tool: 'cancel_order',
          args: { order, day, fee: 2, cause: 'customer' },
          result: { cancelled: true },
        })),
        { reply: `Your orders are cancelled, ${first}.` },
      ],
    };
  },

  /** A JSON reply. It gives no name, so Wellworn has to recognise it. */
  scales: (roll) => ({ ...weighing(roll), agent: undefined }),

  /** The same in a named scope. An operator has rolled its chain back and disabled it. */
  retired: (roll) => ({ ...weighing(roll), scope: 'tenant-b' }),

  /** Open text, for a classifier with embeddings. A made-up word now and then keeps the text open. */
  router({ int, pick, name }) {
    const [desk, things] = pick(Object.entries(GOODS));
    const frame = pick(['I have a question about my', 'Who can help with the']);
    return {
      wire: 'chat',
      system: 'You find the desk that a shopper needs.',
      tools: [tool('find_desk', { desk: 'string' })],
      user: `${frame} ${pick(things.split(/\s+/))}${int(0, 4) ? '' : ` from ${name().toLowerCase()}`}`,
      turns: [{ tool: 'find_desk', args: { desk } }],
    };
  },

  /** Free-text arguments, one of them optional, for a tagger. */
  finder({ int, pick, name }) {
    const words = () => Array.from({ length: int(1, 2) }, name).join(' ');
    const args = { who: words(), ...(int(0, 1) && { town: words() }) };
    const place = args.town ? ` ${pick(['in', 'near', 'who lives around'])} ${args.town}` : '';
    return {
      wire: 'chat',
      system: 'You look people up.',
      tools: [tool('find_person', { who: 'string', town: 'string' }, ['town'])],
      user: `${pick(['find', 'look for', 'please locate'])} ${args.who}${place}${pick(['', ' today', ' please'])}`,
      turns: [{ tool: 'find_person', args }],
    };
  },

  /** The model always follows up a late parcel, and others only at times. It takes a jury to find the steady part. */
  courier({ int, name, id }, { late = int(0, 1) === 1, fails = false }) {
    const [parcel, van] = [id('P'), id('V')];
    const lookUp = { tool: 'get_parcel', args: { parcel }, result: { state: late ? 'late' : 'moving', van } };
    const chatter = { reply: `${name()} ${name()}`.toLowerCase() };
    return {
      wire: 'anthropic',
      system: 'You trace parcels.',
      tools: [tool('get_parcel', { parcel: 'string' }), tool('get_van', { van: 'string' })],
      user: `Look into ${parcel}`,
      turns: fails
        ? [{ ...lookUp, result: 'The depot does not answer.', failed: true }, { reply: 'Please try again later.' }]
        : [lookUp, late || int(0, 1) ? { tool: 'get_van', args: { van } } : chatter],
    };
  },

  /** A reply with a slot, for which the config has a wording of the user's. */
  notifier({ id }) {
    const parcel = id('P');
    return {
      wire: 'chat',
      system: 'You take notes for the depot.',
      tools: [],
      user: `Hold ${parcel} for me`,
      turns: [{ reply: `The parcel ${parcel} is on hold.` }],
    };
  },

  'stock-responses': stockCheck('responses'),
  'stock-gemini': stockCheck('gemini'),
};

/** A seed that was not used before gives inputs that no fixture has seen. */
export function runsOf(agent, seed, length, options = {}) {
  const roll = dice(`${agent} ${seed}`);
  return Array.from({ length }, (_, index) => ({
    agent,
    run: `${agent}-${seed}-${index + 1}`,
    ...AGENTS[agent](roll, options),
  }));
}

let scripted;

/** The `fetch` to give a shim. It answers with the turn that `play` is waiting for. */
export async function scriptedModel(url, init) {
  scripted.headers = new Request(url, init).headers;
  return Response.json(scripted.body);
}

/**
 * Plays a run through a shim or a replay, one run at a time. Gives for each step its `outcome` and `reason`, the turn
 * that was `given`, whether it was `right`, the `headers` of its response, and those that were `forwarded` if the scripted model was asked.
 */
export async function play(client, run, { headers: extra, body: settings } = {}) {
  const wire = WIRES[run.wire];
  const [past, steps] = [[], []];
  for (const [index, { result, failed, ...turn }] of run.turns.entries()) {
    const serial = `${run.run}-${index + 1}`;
    scripted = { body: wire.answer({ ...turn, id: `call_${serial}` }, serial) };
    const { url, headers, body } = wire.request(run, past);
    const send = () =>
      client.fetch(url, {
        method: 'POST',
        headers: { 'content-type': 'application/json', ...headers, ...extra },
        body: JSON.stringify({ ...body, ...settings }),
      });
    const response = await (client.with?.({ run: run.run, agent: run.agent, scope: run.scope }, send) ?? send());
    if (!response.ok) throw new Error(await response.text());
    const { id, ...given } = wire.read(await response.json());
    const right = isDeepStrictEqual(given, turn);
    const [outcome, reason] = ['x-wellworn', 'x-wellworn-reason'].map((name) => response.headers.get(name));
    steps.push({ outcome, reason, right, given, headers: response.headers, forwarded: scripted.headers });
    if (!right) break;
    past.push({ ...turn, id, result, failed });
  }
  return steps;
}

export async function playAll(client, runs) {
  const steps = [];
  for (const run of runs) steps.push(...(await play(client, run)));
  return steps;
}
