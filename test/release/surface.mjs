// Reads a checkout's public surface from outside. make.mjs records what these give, and the tests ask again.
import { readdirSync, readFileSync } from 'node:fs';
import { play, runsOf } from './agents.mjs';
import { inPairs, readJson, write } from './product.mjs';

export const specifierOf = (entry) => `wellworn${entry.slice(1)}`;

/** By entry point, each name with its `typeof`. They are loaded by name in a process of their own, as a user does. */
export async function valuesOf(project, entries) {
  const script = `
    const found = {};
    for (const [entry, name] of ${JSON.stringify(entries.map((entry) => [entry, specifierOf(entry)]))})
      found[entry] = Object.entries(await import(name)).map(([key, value]) => key + ': ' + typeof value);
    console.log(JSON.stringify(found));`;
  return JSON.parse(await project.node(['--input-type=module', '-e', script], { WELLWORN_MODE: 'off' }));
}

export function membersOf(object) {
  const names = [];
  for (let at = object; at && at !== Object.prototype; at = Object.getPrototypeOf(at))
    names.push(...Object.getOwnPropertyNames(at).filter((name) => name !== 'constructor'));
  return names.map((name) => `${name}: ${typeof object[name]}`).sort();
}

/** A command's help as `flags`, such as `--force`, `--to VALUE` and `--to=json`, and the `commands` below it. */
export async function helpOf(project, command) {
  const text = await project.node([project.bin, ...command.split(' ').slice(1), '--help']);
  const [flags, commands] = [[], []];
  for (const item of text.split(/\nExample:/)[0].split(/\n(?= {0,2}\S)/)) {
    const [, short, long, value] = /^ {2}(?:(-\w), )?(--[\w-]+)(?: ([<[]))?/.exec(item) ?? [];
    const choices = /\(choices:([^)]*?)(?:default:|\))/.exec(item)?.[1].match(/(?<=")[\w-]+(?=")/g) ?? [];
    if (short) flags.push(short);
    if (long) flags.push(long + ({ '<': ' VALUE', '[': ' [VALUE]' }[value] ?? ''));
    if (long) flags.push(...choices.map((choice) => `${long}=${choice}`));
    const [, name] = /^ {2}([a-z][\w-]*)(?: [<[]\S+)* {2}/.exec(item) ?? [];
    if (name && name !== 'help') commands.push(`${command} ${name}`);
  }
  // For a command that does not exist, the parent's help is printed.
  return { exists: text.startsWith(`Usage: ${command} `), flags, commands };
}

/** The command line lists the reasons when it is given one that it does not know. */
export async function reasonsOf(project) {
  const { stderr } = await project.at(project.path('no-home')).start('log', '--reason', '?').ended;
  return /[\w-]+(?:, [\w-]+){9,}/.exec(stderr)?.[0].split(', ') ?? [];
}

/** The `x-wellworn` headers of a served step and of a declined one, which between them have all. */
export async function responseHeadersOf(project, exported) {
  const shim = await project.shim({ home: exported, mode: 'frozen' });
  const [run] = runsOf('scales', 'headers', 1);
  const own = ([{ headers }]) => Object.fromEntries([...headers].filter(([name]) => name.startsWith('x-wellworn')));
  const [served, declined] = [own(await play(shim, run)), own(await play(shim, run, { body: { n: 2 } }))];
  // The detail is prose, which may be reworded.
  const listed = (headers) =>
    Object.entries(headers).map(([name, value]) => (name.endsWith('detail') ? name : `${name}: ${value}`));
  return { served: listed(served), declined: listed(declined) };
}

/** The path of each value in a config that is not an object. */
export const leavesOf = (value, path = []) =>
  value?.constructor === Object
    ? Object.entries(value).flatMap(([key, inner]) => leavesOf(inner, [...path, key]))
    : [path];

/** What lies below these is the user's data or the store's tables, so its keys are no part of the surface. */
const OPAQUE = /\.(args|settings|rows|value)$/;
/** These count by reason, and which reasons occur depends on what the compiler makes of the traffic. */
const BY_REASON = /\.(reasons|otherLive|deopts)$/;

/** Every key path with its JSON type, such as `.chains[].id: string`. A path that has two types is listed twice. */
export function shapeOf(value, path = '') {
  const type = value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
  let inner = [];
  if (type === 'array') inner = value.flatMap((item) => shapeOf(item, `${path}[]`));
  if (type === 'object' && !OPAQUE.test(path))
    inner = Object.entries(value).flatMap(([key, item]) =>
      shapeOf(item, `${path}.${BY_REASON.test(path) ? '*' : key}`),
    );
  return [...new Set([...(path ? [`${path}: ${type}`] : []), ...inner])].sort();
}

/** Logged conversations, for `import` and `eval`. */
export function writeLog(file, seed, length) {
  const lines = runsOf('scales', seed, length).map(({ system, user, turns: [{ reply }] }) => {
    const said = { system, user, assistant: reply };
    return JSON.stringify({ messages: Object.entries(said).map(([role, content]) => ({ role, content })) });
  });
  // One run is repeated with another answer, and one line is broken, so that reports have something to list.
  write(file, `${[...lines, lines[0].replace('grams', 'mass'), 'not JSON'].join('\n')}\n`);
  return file;
}

/** By command line, the shape of its `--json` output on a copy of the stored home. */
export async function shapesOf(project, fixtures, chains) {
  const shapes = {};
  const idOf = (agent, anchor) => chains.find((chain) => chain.agent === agent && chain.anchor === anchor).id;
  const words = {
    CHAIN: idOf('shop', 'after get_account'),
    LOG: writeLog(project.path('log.jsonl'), 'log', 4),
    STEP: 'call_shop-audited-1-2',
  };
  const ask = async ({ json }, line) => {
    shapes[line] = shapeOf(await json(...line.split(' ').map((word) => words[word] ?? word)));
  };
  const inTurn = async (lines) => {
    const cli = project.at(project.unpack(`${fixtures}/home`));
    for (const line of lines) await (typeof line === 'string' ? ask(cli, line) : line(cli));
  };

  const proxy = async ({ start }) => {
    // Nothing is sent to the proxy, so it never calls its upstream.
    const child = start('proxy', '--upstream', 'http://127.0.0.1:9', '--port', '0', '--mode', 'off', '--json');
    shapes.proxy = shapeOf(JSON.parse(await child.printed()));
    await child.stop();
  };
  const editExport = () => {
    const folder = project.path('exported', 'chains');
    const file = `${folder}/${readdirSync(folder).find((name) => name.includes('get_account'))}`;
    write(file, readFileSync(file, 'utf8').replaceAll('"customer"', '"merchant"'));
  };
  // `stats` lists a tool under `notAllowed` only while the config holds it back.
  const stopWrites = ({ home }) => {
    const { agents, tools, ...general } = readJson(`${home}/config.json`);
    write(`${home}/config.json`, JSON.stringify(general));
  };
  // The embedder's keys differ while it loads.
  const readyDaemon = async (cli) => {
    await cli.daemon();
    await cli.embedderLoaded();
  };
  // Each list runs in order on a copy of its own. A function in it prepares for the next command, or asks by itself.
  await inPairs(
    [
      [
        ...['stats', 'hot', 'chains', 'show CHAIN', 'log --limit 100000', 'deopts', 'explain STEP', 'tools'],
        ...['report', 'record shop-served-1 --test', 'agreement LOG --replies exact', 'simulate CHAIN --errors'],
        ...['deny cancel_order', 'export exported', editExport, 'lint exported', 'load exported'],
      ],
      [
        ...[
          'eval LOG --no-embeddings',
          proxy,
          'import LOG',
          'disable CHAIN',
          'enable CHAIN',
          'rollback CHAIN',
          'unpin CHAIN',
        ],
        ...['allow cancel_order --agent shop', 'panic', stopWrites, 'stats --agent shop', 'resume'],
        ...['forget --scope tenant-b', readyDaemon, 'doctor', 'daemon status', 'daemon start', 'daemon stop'],
      ],
    ],
    inTurn,
  );
  return Object.fromEntries(Object.entries(shapes).sort(([a], [b]) => (a < b ? -1 : 1)));
}
