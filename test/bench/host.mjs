// What the host pays under strain: long runs, steps that cannot be served, a busy machine and large uploads.
import { execFileSync, fork, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { availableParallelism } from 'node:os';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { createShim } from 'wellworn';
import {
  answerWith,
  BIN,
  bodyOf,
  exchange,
  median,
  newId,
  postTo,
  prose,
  race,
  random,
  show,
  startHome,
  startModel,
  timed,
  user,
} from './kit.mjs';
import { openStep, trained } from './steps.mjs';

const MIB = 2 ** 20;
const residentMiB = (pid) => Number(execFileSync('ps', ['-o', 'rss=', '-p', String(pid)])) / 1024;

/** Each gives about 20 KB, and names the van to look up next. */
const RESULTS = {
  rows: (next) => ({
    next,
    stops: Array.from({ length: 150 }, () => ({ at: newId(), kg: random(90), state: 'due', note: prose(72) })),
  }),
  prose: (next) => ({ next, log: prose(20_000) }),
};

/** Gives the body and the answer of each step of a run that goes from van to van. */
function* vanRun(steps, resultOf) {
  let van = newId();
  const messages = [user(`Follow the convoy from van ${van}.`)];
  for (let step = 0; step <= steps; step += 1) {
    // Copying makes a string flat, so that the first to read it does not pay for that.
    yield [Buffer.from(bodyOf(messages)).toString(), `get_van ${van}`];
    const next = newId();
    messages.push(...exchange('get_van', van, resultOf(next)));
    van = next;
  }
}

/** The longest time for which `work` kept the event loop from turning, in ms. */
async function longestBlock(work) {
  let [longest, last, done] = [0, performance.now(), false];
  const working = work().finally(() => {
    done = true;
  });
  do {
    await nextTurn();
    longest = Math.max(longest, performance.now() - last);
    last = performance.now();
  } while (!done);
  await working;
  return longest;
}

export async function longRun() {
  for (const [kind, resultOf] of Object.entries(RESULTS)) {
    const rig = startHome();
    const shimOfRig = () => createShim({ home: rig.home.root, autostart: false, fetch: answerWith });
    const teacher = shimOfRig();
    for (let run = 0; run < 8; run += 1) {
      for (const step of vanRun(3, resultOf)) await (await postTo(teacher, ...step)).json();
    }
    await teacher.sync();
    rig.cli('daemon', 'stop');

    // Closing a shim waits for its comparison and writes its record, so both are in the figure.
    const measure = async ([body, call]) => {
      const shim = shimOfRig();
      const blocked = await longestBlock(async () => {
        const response = await postTo(shim, body, call);
        if (response.headers.get('x-wellworn-reason') !== 'in-shadow') throw new Error('the chain is not in shadow');
        await response.json();
        await shim.close();
      });
      return { blocked, parse: await timed(() => JSON.parse(body)) };
    };
    const report = (what, all, most) =>
      show(what, median(all.map(({ blocked }) => blocked)), median(all.map(({ parse }) => parse)), 'ms', most);

    const shim = shimOfRig();
    const steps = [];
    for (const [body, call] of vanRun(152, resultOf)) {
      const blocked = await longestBlock(async () => {
        await (await postTo(shim, body, call)).json();
        await sleep(10);
      });
      steps.push({ blocked, parse: await timed(() => JSON.parse(body)) });
    }
    await shim.close();
    report(`Loop blocked at step 15, 20 KB of ${kind} each, against JSON.parse`, steps.slice(13, 18));
    report('The same at step 150', steps.slice(148), 5);
    const unseen = [];
    for (let run = 0; run < 3; run += 1) unseen.push(await measure([...vanRun(150, resultOf)].at(-1)));
    report('The same in a process that has not seen the run', unseen, 5);
    await rig.stop();
  }
}

async function trainedOnOpenText(config) {
  const model = await startModel();
  const rig = await trained(model, () => openStep().slice(0, 2), 400, { embeddings: true, ...config });
  model.stop();
  return rig;
}

/** The model takes 20 ms, and an embedding takes ten or a hundred times that. */
export async function unservable() {
  const rig = await trainedOnOpenText();
  writeFileSync(rig.home.config, JSON.stringify({ serve: false }));
  const slowModel = (...args) => sleep(20).then(() => answerWith(...args));
  for (const embedMs of [200, 2000]) {
    const embed = () => sleep(embedMs).then(() => new Float32Array(384));
    const shim = createShim({ home: rig.home.root, autostart: false, fetch: slowModel, embed });
    const through = (target) => async (step) => (await postTo(target, ...step)).json();
    const times = await race(30, openStep, through(shim), through({ fetch: slowModel }));
    show(`A forbidden step, embeddings taking ${embedMs} ms, against the model`, ...times, 'ms', 1.1);
    await shim.close();
  }
  await rig.stop();
}

async function agentsOn(home, conversations) {
  const options = JSON.stringify({ home: home.root, conversations, seconds: 10, pauseMs: 200 });
  const agents = Array.from({ length: 3 }, () =>
    fork(fileURLToPath(new URL('busy-agent.mjs', import.meta.url)), [options]),
  );
  return (await Promise.all(agents.map((agent) => once(agent, 'message')))).flat(2);
}

/** A fifth of the steps are audited, so that the daemon has cases to take in and to compile meanwhile. */
export async function busy() {
  const rig = await trainedOnOpenText({ audit: { read: 0.2 } });
  const spin = 'for (const end = Date.now() + 60_000; Date.now() < end; );';
  const spinners = Array.from({ length: availableParallelism() }, () => spawn(process.execPath, ['-e', spin]));
  try {
    for (const conversations of [1, 10]) {
      const reasons = await agentsOn(rig.home, conversations);
      const late = reasons.filter((reason) => reason === 'no-embedding' || reason === 'out-of-time');
      show(
        `No embedding in time: 3 processes of ${conversations} runs, all cores busy`,
        late.length,
        reasons.length,
        'steps',
        0.02,
      );
    }
    const { pid, embedder } = rig.cli('daemon', 'status');
    show(
      'Daemon and embedder after that, against the limit',
      residentMiB(pid) + residentMiB(embedder.pid),
      477,
      'MiB',
      1,
    );
  } finally {
    for (const spinner of spinners) spinner.kill();
    await rig.stop();
  }
}

export async function upload() {
  const model = await startModel();
  const rig = startHome({}, { daemon: false });
  const flags = ['--upstream', model.base, '--port', '0', '--mode', 'frozen', '--json', '--home', rig.home.root];
  const proxy = spawn(process.execPath, [BIN, 'proxy', ...flags], { stdio: ['ignore', 'pipe', 'inherit'] });
  const { url } = JSON.parse((await once(proxy.stdout, 'data'))[0]);
  const before = residentMiB(proxy.pid);
  const chunk = Buffer.alloc(MIB, ' ');
  for (const size of [200, 2000]) {
    let most = before;
    function* chunks() {
      for (let sent = 1; sent <= size; sent += 1) {
        yield chunk;
        if (sent % (size / 10) === 0) most = Math.max(most, residentMiB(proxy.pid));
      }
    }
    const outgoing = request(`${url}/chat/completions`, { method: 'POST', headers: { 'x-call': 'get_van any' } });
    const [[response]] = await Promise.all([once(outgoing, 'response'), pipeline(Readable.from(chunks()), outgoing)]);
    if (response.resume().statusCode !== 200) throw new Error(`the upload got the status ${response.statusCode}`);
    show(`The proxy's added memory, against a chunked upload of ${size} MiB`, most - before, size, 'MiB', 0.5);
  }
  proxy.kill();
  model.stop();
  await rig.stop();
}
