// What a step costs the host.
import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createShim } from 'wellworn';
import { embed } from '../../dist/models/embedder/embed.js';
import { usesEmbedding } from '../../dist/runtime/core/chain/chain.js';
import { chainSchema } from '../../dist/runtime/core/chain/chain-file.js';
import {
  bodyOf,
  exchange,
  expectOutcome,
  newId,
  prose,
  race,
  random,
  show,
  startHome,
  startModel,
  user,
} from './kit.mjs';

/** The second step of a run that looks up a parcel and then its shelf. */
export function shelfStep() {
  const [parcel, shelf] = [newId(), newId()];
  const messages = [
    user(`Where is parcel ${parcel}?`),
    ...exchange('get_parcel', parcel, { parcel, shelf, state: 'stored' }),
  ];
  return [bodyOf(messages), `get_shelf ${shelf}`];
}

export async function trained(model, next, runs, config) {
  const rig = startHome(config);
  for (let run = 0; run < runs; run += 1) await model.ask(rig.shim.fetch, ...next(), { 'x-wellworn-mode': 'shadow' });
  await rig.shim.sync();
  return rig;
}

const bulk = () =>
  exchange('get_van', newId(), { stops: Array.from({ length: 18 }, () => ({ at: newId(), note: prose(180) })) });

async function live(model, shim) {
  const history = [user('Plan the day.'), ...Array.from({ length: 100 }, bulk).flat()];
  const documents = [user(prose(195_000)), { role: 'assistant', content: prose(195_000) }];
  const compare = async (what, rounds, next, headers = {}) => {
    const through = async (body) => expectOutcome('live', await model.ask(shim.fetch, body, undefined, headers));
    // Copying makes a string flat, so that the first to read it does not pay for that.
    const flat = () => Buffer.from(next()).toString();
    const [shimmed, bare] = await race(rounds, flat, through, (body) => model.ask(fetch, body));
    show(`Added to a live step, ${what}`, shimmed - bare, bare, 'ms', 0.5);
  };
  for (const [scope, headers] of [
    ['nothing promoted', { 'x-wellworn-scope': 'new' }],
    ['beside a chain', {}],
  ]) {
    await compare(`${scope}: 8 KB`, 4500, () => bodyOf([user(prose(60))]), headers);
    await compare(`${scope}: 400 KB in 2 texts`, 600, () => bodyOf([...documents, user(prose(60))]), headers);
    await compare(`${scope}: 400 KB in 200 messages`, 600, () => bodyOf([...history, ...bulk()]), headers);
  }
  await compare('a deopt: 8 KB', 3000, () => shelfStep()[0].replace('stored', 'lost'));

  const firstByte = (through) => async (body) => {
    const reader = (await model.send(through, body, undefined, { 'x-pause': '20' })).body.getReader();
    await reader.read();
    void (async () => {
      while (!(await reader.read()).done);
    })();
  };
  const pause = () => new Promise((resolve) => setTimeout(() => resolve(bodyOf([user(prose(60))])), 25));
  show(
    "A stream's first byte, 20 ms before its last",
    ...(await race(150, pause, firstByte(shim.fetch), firstByte(fetch))),
    'ms',
  );
}

/** Copies the one chain under so many versions, which the requests then go round. */
async function manyChains(model, { home, shim }) {
  const rigs = [10, 1000].map((count) => {
    const copy = startHome({}, { daemon: false });
    return { ...copy, count };
  });
  const { traceOf } = await import('../../dist/runtime/shim/system.js');
  const { readChat } = await import('../../dist/runtime/protocols/chat.js');
  const { prepareHome } = await import('../../dist/runtime/shim/home.js');
  await shim.sync();
  const index = JSON.parse(readFileSync(home.index, 'utf8'));
  const [version] = index.versions;
  const entry = version.chains['after get_parcel'];
  for (const rig of rigs) {
    prepareHome(rig.home);
    const versions = Array.from({ length: rig.count }, (_, number) => {
      const { signature } = traceOf({ scope: `s${number}` }, '127.0.0.1', readChat(JSON.parse(shelfStep()[0]))).asked;
      copyFileSync(
        join(home.chains, `${entry.id}.${entry.revision}.json`),
        join(rig.home.chains, `c${number}.${entry.revision}.json`),
      );
      return {
        ...version,
        signature,
        scope: `s${number}`,
        chains: { 'after get_parcel': { ...entry, id: `c${number}` } },
      };
    });
    const snapshots = Object.fromEntries(versions.map(({ signature }) => [signature, { name: 'scripted', since: 0 }]));
    writeFileSync(rig.home.index, JSON.stringify({ ...index, versions, snapshots }));
    copyFileSync(home.lease, rig.home.lease);
  }
  const [few, many] = await race(
    4500,
    (round) => [round, shelfStep()],
    ...rigs.map(
      (rig) =>
        async ([round, step]) =>
          expectOutcome(
            'served',
            await model.ask(rig.shim.fetch, ...step, { 'x-wellworn-scope': `s${round % rig.count}` }),
          ),
    ),
  );
  show('A served step among 1,000 chains, against 10', many, few, 'ms', 2);
  for (const rig of rigs) await rig.stop();
}

const TOPICS = {
  get_van:
    'engine tyre brakes gearbox clutch exhaust radiator bumper windscreen battery headlight wiper axle piston fuel',
  get_driver:
    'salary holiday overtime contract pension sickness training bonus uniform shift payslip promotion interview leave rota',
};

export function openStep() {
  const [name, things] = Object.entries(TOPICS)[random(2)];
  const brand = Array.from({ length: 3 }, () => 'bdklmnrstvz'[random(11)] + 'aeiou'[random(5)]).join('');
  const text = `I would like to ask you something about the ${things.split(' ')[random(15)]} that we got from ${brand} last week`;
  return [bodyOf([user(text)]), `${name} any`, text];
}

async function firstStep(model) {
  const rig = await trained(model, () => openStep().slice(0, 2), 400, { embeddings: true });
  const [{ id, revision }] = rig.cli('chains').chains;
  if (
    !usesEmbedding(
      chainSchema.parse(JSON.parse(readFileSync(join(rig.home.chains, `${id}.${revision}.json`), 'utf8'))).program,
    )
  )
    throw new Error('the chain needs no embedding');
  const outcomes = [];
  const times = await race(
    900,
    openStep,
    async ([body, call]) => outcomes.push(await model.ask(rig.shim.fetch, body, call)),
    ([, , text]) => embed(text),
  );
  if (outcomes.filter((outcome) => outcome === 'served').length < 0.8 * outcomes.length)
    throw new Error('too few steps were served');
  show('A served first step, against its bare embedding', ...times, 'ms', 1.5);
  await rig.stop();
}

export async function servedStep(model, rig) {
  const served = async (step) => expectOutcome('served', await model.ask(rig.shim.fetch, ...step));
  show(
    'A served step of 8 KB, against a bare fetch',
    ...(await race(4500, shelfStep, served, (step) => model.ask(fetch, ...step))),
    'ms',
    1,
  );
}

export async function steps() {
  const model = await startModel();
  const rig = await trained(model, shelfStep, 200);
  await servedStep(model, rig);
  await manyChains(model, rig);
  // What the daemon does with the steps is not the host's cost, and the machine may have no core to spare for it.
  rig.cli('daemon', 'stop');
  await live(model, createShim({ home: rig.home.root, autostart: false }));
  await rig.stop();
  await firstStep(model);
  model.stop();
}
