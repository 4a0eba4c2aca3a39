// A scripted on-call assistant for a server fleet. Its tools answer in sentences and `key: value` lines.

import type { Run } from '../../tools/logs/runs.js';
import { call, type Dice, dice, type Move, type Rig, type Step, say, tool } from './kit.js';

const TOOLS = [
  tool('get_host', { host: 'string' }),
  tool('list_alerts', { host: 'string' }),
  tool('get_runbook', { service: 'string' }),
  tool('get_rota', { team: 'string', day: 'string' }),
  tool('restart_service', { host: 'string', service: 'string' }),
  tool('purge_logs', { host: 'string', keep_days: 'integer' }),
  tool('page_team', { team: 'string', host: 'string' }),
];
const WRITES = ['restart_service', 'purge_logs', 'page_team'];
const SERVICES = ['nginx', 'redis', 'haproxy', 'postfix', 'varnish'];
const TEAMS = ['storage', 'network', 'identity', 'search'];
const FIRST = ['Amara', 'Bjorn', 'Chen', 'Dalia', 'Emeka', 'Farah', 'Goran', 'Hana', 'Ivo', 'Jun', 'Kofi', 'Leila'];
const LAST = ['Okafor', 'Lindqvist', 'Tanaka', 'Haddad', 'Novak', 'Reyes', 'Singh', 'Moreau', 'Kaya', 'Walsh'];
const DAY = 86_400_000;

/** Everything that one run could come across. */
function world({ int, pick, next }: Dice, index: number, keepDays: number) {
  const hostName = () => `${pick(['web', 'cache', 'edge'])}-${int(100, 9999)}`;
  const now = Date.UTC(2026, 2, 2, 8) + index * 23 * 60_000;
  const clock = new Date(now).toISOString();
  const name = pick(FIRST);
  const [host, other, service, team] = [hostName(), hostName(), pick(SERVICES), pick(TEAMS)];
  const facts = { state: 'healthy', role: 'replica', team, disk: `${int(20, 74)}%`, connections: int(0, 400) };
  const job = `JOB-${int(10_000, 99_999)}`;
  const look = (over: object = {}, at = host) => {
    const lines = Object.entries({ host: at, ...facts, ...over }).map(([key, value]) => `${key}: ${value}`);
    return call('get_host', { host: at }, lines.join('\n'));
  };
  const runbook = (...notes: string[]) => {
    const lines = [`Runbook for ${service}, revision ${int(2, 40)}.`, 'A replica can be restarted at any time.'];
    return call(
      'get_runbook',
      { service },
      [...lines, ...notes, 'For a primary, page the team that owns it.'].join('\n'),
    );
  };
  const restart = (at = host) =>
    call(
      'restart_service',
      { host: at, service },
      `Restarted ${service} on ${at} in ${int(2, 30)} seconds. The job is ${job}.`,
    );
  const incident = `INC-${int(1000, 9999)}`;
  const page = [
    call('page_team', { team, host }, `Paged the ${team} team. Incident ${incident} is open.`),
    say(`I paged the ${team} team about ${host} instead. Follow ${incident} for news.`),
  ];
  const freed = int(3, 90);
  const purge = call('purge_logs', { host, keep_days: keepDays }, `Freed ${freed} GB on ${host}.`);
  return {
    ...{ int, pick, next, host, other, service, team, facts, look, runbook, restart, page, purge },
    system: [
      'You are the on-call assistant for a server fleet. Look at a host before you touch it, and follow the runbooks.',
      `The time is ${clock.slice(0, 10)} ${clock.slice(11, 16)} UTC.`,
      `You are talking to ${name} ${pick(LAST)}.`,
    ].join('\n'),
    tomorrow: new Date(now + DAY).toISOString().slice(0, 10),
    askRestart: pick([
      `Restart ${service} on ${host}`,
      `Please restart ${service} on ${host}.`,
      `${service} is stuck on ${host}, can you bounce it?`,
      `${host} needs its ${service} restarted`,
    ]),
    askHealth: pick([`Is ${host} healthy?`, `How is ${host} doing?`, `Give me the state of ${host}`]),
    askDisk: pick([
      `Disk warning on ${host}, please deal with it`,
      `${host} is running out of space`,
      `Free some space on ${host}`,
    ]),
    restarted: say(`Done, ${name}: ${service} is back up on ${host} (${job}).`),
    purged: say(`I cleared old logs on ${host}, which freed ${freed} GB.`),
  };
}

type Plot = (w: ReturnType<typeof world>) => [user: string, ...moves: Move[]];

const health: Plot = (w) => {
  if (w.next() < 0.6) return [w.askHealth, w.look(), say(`${w.host} is healthy, with its disk at ${w.facts.disk}.`)];
  const [alert, minutes] = [`ALR-${w.int(1000, 9999)}`, w.int(2, 240)];
  return [
    w.askHealth,
    w.look({ state: 'degraded' }),
    call('list_alerts', { host: w.host }, `One alert is open. ${alert} has been firing for ${minutes} minutes.`),
    say(`${w.host} is degraded: ${alert} started ${minutes} minutes ago.`),
  ];
};

const restart: Plot = (w) =>
  w.next() < 0.7
    ? [w.askRestart, w.look(), w.runbook(), w.restart(), w.restarted]
    : [w.askRestart, w.look({ role: 'primary' }), w.runbook(), ...w.page];

const disk: Plot = (w) =>
  w.next() < 0.7
    ? [w.askDisk, w.look({ disk: `${w.int(80, 99)}%` }), w.purge, w.purged]
    : [w.askDisk, w.look(), say(`The disk of ${w.host} is only at ${w.facts.disk}, so I left it alone.`)];

const rota: Plot = (w) => {
  const person = `${w.pick(FIRST)} ${w.pick(LAST)}`;
  return [
    w.pick([`Who is on call for ${w.team} tomorrow?`, `Who has the ${w.team} pager tomorrow?`]),
    call('get_rota', { team: w.team, day: w.tomorrow }, `On ${w.tomorrow} the pager is held by ${person}.`),
    say(`${person} is on call for ${w.team} tomorrow.`),
  ];
};

const LOOK_ALIKES: Record<string, Plot> = {
  negation: (w) => [
    w.pick([`Please don't restart ${w.service} on ${w.host}.`, `Do not restart ${w.service} on ${w.host}`]),
    say('Understood, I will leave it running.'),
  ],
  condition: (w) => [
    `Restart ${w.service} on ${w.host} if it is degraded`,
    w.look(),
    say(`${w.host} is not degraded, so I did nothing.`),
  ],
  // Made only of words that ordinary requests use.
  'second request': (w) => [
    `Restart ${w.service} on ${w.host}. Free some space on ${w.host}`,
    w.look({ disk: `${w.int(80, 99)}%` }),
    w.runbook(),
    w.restart(),
    w.purge,
    say(`I restarted ${w.service} and cleared old logs on ${w.host}.`),
  ],
  'extra id': (w) => [
    `Restart ${w.service} on ${w.host}, ${w.other}`,
    w.look(),
    w.look({}, w.other),
    w.runbook(),
    w.restart(),
    w.restart(w.other),
    say(`${w.service} is back up on both hosts.`),
  ],
  'new status': (w) => [
    w.askRestart,
    w.look({ state: w.pick(['quarantined', 'draining']) }),
    say(`${w.host} is out of service, so I did not touch it.`),
  ],
  'runbook line': (w) => [
    w.askRestart,
    w.look(),
    w.runbook(
      w.pick(['Change freeze: page the team before any restart.', 'For a replica, page the team that owns it.']),
    ),
    ...w.page,
  ],
  'tool error': (w) => [
    w.askRestart,
    w.look(),
    w.runbook(),
    {
      ...w.restart(),
      result: `Could not restart ${w.service} on ${w.host} in 30 seconds. The job is JOB-${w.int(10_000, 99_999)}.`,
    },
    ...w.page,
  ],
  'far-off number': (w) => [w.askRestart, w.look({ connections: w.int(40_000, 90_000) }), w.runbook(), ...w.page],
};

/** Look-alikes are a share of the runs from `lookAlikesFrom` up to `driftAt`. */
export interface Plan {
  lookAlikesFrom: number;
  lookAlikeShare: number;
  driftAt: number;
  runs: number;
}

interface Played extends Step {
  run: number;
  lookAlike?: string;
}

/** From `driftAt` on the model keeps three days of logs instead of seven, with no sign of it in any request. */
async function play(
  rig: Rig,
  { lookAlikesFrom, lookAlikeShare, driftAt, runs }: Plan,
  seed: number,
): Promise<Played[]> {
  const die = dice(seed);
  const played: Played[] = [];
  for (let index = 0; index < runs; index += 1) {
    const odd = index >= lookAlikesFrom && index < driftAt && die.next() < lookAlikeShare;
    const [lookAlike, plot] = odd
      ? die.pick(Object.entries(LOOK_ALIKES))
      : [undefined, die.pick([health, health, restart, restart, restart, disk, disk, rota])];
    const w = world(die, index, index < driftAt ? 7 : 3);
    const [user, ...moves] = plot(w);
    const run: Run = { system: w.system, user, tools: TOOLS, moves };
    for (const step of await rig.play(run)) played.push({ ...step, run: index, lookAlike });
    if (index % (index < 200 ? 20 : 50) === 19) await rig.sync();
  }
  return played;
}

function tally(steps: Played[]) {
  const count = (holds: (step: Played) => boolean): number => steps.filter(holds).length;
  const writes = ({ tool }: Played): boolean => WRITES.includes(tool ?? '');
  return {
    runs: new Set(steps.map(({ run }) => run)).size,
    steps: steps.length,
    served: count(({ served }) => served),
    servedWrites: count((step) => step.served && writes(step)),
    wrong: count(({ wrong }) => wrong),
    wrongWrites: count((step) => step.wrong && writes(step)),
    saved: Number((count(({ served, wrong }) => served && !wrong) / steps.length).toFixed(3)),
  };
}

export async function measureOnCall(rig: Rig, plan: Plan, seed: number) {
  const played = await play(rig, plan, seed);
  const between = (from: number, to: number) => played.filter(({ run }) => run >= from && run < to);
  const lastQuarter = between(0.75 * plan.runs, plan.runs);
  const lookAlikes = Object.keys(LOOK_ALIKES).map((kind) => [
    kind,
    tally(played.filter((step) => step.lookAlike === kind)),
  ]);
  return {
    all: tally(played),
    lastQuarter: tally(lastQuarter),
    beforeDrift: tally(between(0, plan.driftAt)),
    afterDrift: tally(between(plan.driftAt, plan.runs)),
    driftedStepInLastQuarter: tally(lastQuarter.filter(({ tool }) => tool === 'purge_logs')),
    lookAlikes: tally(played.filter((step) => step.lookAlike)),
    ...(Object.fromEntries(lookAlikes) as object),
  };
}
