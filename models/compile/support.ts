// Learns a step's support from the cases that it is right on, and from them how strict it can afford to be.

import { append } from '../../runtime/core/group.js';
import { observe } from '../../runtime/core/guard/observe.js';
import { MESSAGE_WORDS, type Support } from '../../runtime/core/guard/support.js';
import { memoize } from '../../runtime/core/memo.js';
import type { Kind } from '../../runtime/core/messages/message.js';
import type { Pool } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { interner } from '../intern.js';
import { clusterOf } from '../training/cluster.js';

interface Channel {
  name: string;
  known: string[];
  /** How many cases have it. */
  shown: number;
  /** For each case with something that would be new had its task not been seen, the share of its features that is. */
  novelty: Map<Case, number>;
}

export interface Learned {
  support: Support;
  /** The cases that the support would turn away had their task not been seen. */
  outside: Set<Case>;
  /** The channels that hold people's own words and not set phrases. */
  open: string[];
}

/** Here anything new is an alarm, whatever that costs. */
const ALWAYS_CLOSED = /^(fields|error|repeat)$|^(message|prompt .*): marks$/;
/** These hold nothing personal and nothing accidental, so one task is enough to make a feature known. */
const STRUCTURAL = /^((earlier )?fields|path|error|repeat)$|: marks$/;
/** In cases: a channel that has shown several features may show another, even if none of them was rare. */
const UNSEEN_COST = 0.2;
const OPEN_QUANTILE = 0.99;
/** Text is open if this share of it has a new word, or if it has this many words. */
const [OPEN_SHARE, OPEN_VOCABULARY] = [0.05, 300];
const CASES_FOR_RANGE = 5;
const CASES_FOR_CLUSTER = 15;

const sharedFeatures = interner<[string, string[]]>();
const sharedNumbers = interner<[string, number[]]>();

const observationOf = memoize(({ scene, turn }: Case) => {
  const { features, numbers } = observe(scene, turn);
  const channels = Array.from(features, ([name, its]): [string, string[]] => [name, [...its]]);
  return {
    features: channels.map((channel) => sharedFeatures(JSON.stringify(channel), channel)),
    numbers: Array.from(numbers, (named) => sharedNumbers(JSON.stringify(named), named)),
  };
});

function channelsOf(cases: Case[]): Channel[] {
  const shown = new Map<string, [Case, string[]][]>();
  for (const one of cases)
    for (const [name, features] of observationOf(one).features) append(shown, name, [one, features]);
  return Array.from(shown, ([name, rows]): Channel => {
    const needed = STRUCTURAL.test(name) ? 1 : SETTINGS.tasksPerWord;
    const tasks = new Map<string, string[]>();
    for (const [{ task }, features] of rows) {
      for (const feature of features) {
        const seen = tasks.get(feature) ?? [];
        if (seen.length <= needed && !seen.includes(task)) append(tasks, feature, task);
      }
    }
    const novelty = new Map<Case, number>();
    for (const [one, features] of rows) {
      let fresh = 0;
      for (const feature of features) if ((tasks.get(feature)?.length ?? 0) <= needed) fresh += 1;
      if (fresh) novelty.set(one, fresh / features.length);
    }
    return {
      name,
      novelty,
      shown: rows.length,
      known: [...tasks].flatMap(([feature, { length }]) => (length >= needed ? [feature] : [])).sort(),
    };
  });
}

/** A margin never crosses zero: a negative amount is another thing than a small one. */
function widened(low: number, high: number, margin: number): [number, number] {
  const room = (high - low) * margin;
  const floor = low < 0 ? -Infinity : low / 2 ** (1 + 4 * margin);
  const rounded = (number: number): number => Number(number.toPrecision(12));
  return [rounded(Math.max(floor, low - room)), rounded(high + room)];
}

/** Whether the newest numbers all lie above the oldest or all below, as a counter's do. */
function moves(numbers: number[]): boolean {
  const quarter = Math.ceil(numbers.length / 4);
  const [oldest, newest] = [numbers.slice(0, quarter), numbers.slice(-quarter)];
  return Math.min(...newest) > Math.max(...oldest) || Math.max(...newest) < Math.min(...oldest);
}

/** Where many numbers stop short of a point, a limit may lie there. So but for reads the margin shrinks as cases come. */
function rangesOf(cases: Case[], kind: Kind): Support['ranges'] {
  const seen = new Map<string, number[][]>();
  for (const one of cases) for (const [name, numbers] of observationOf(one).numbers) append(seen, name, numbers);
  const ranges = [...seen]
    .filter(([, { length }]) => length >= CASES_FOR_RANGE)
    .map(([name, rows]) => {
      const numbers = rows.flat().sort((a, b) => a - b);
      const most = kind === 'read' || moves(rows.map(([first = 0]) => first)) ? Infinity : 1 / rows.length;
      return [name, widened(numbers[0] ?? 0, numbers.at(-1) ?? 0, Math.min(SETTINGS.rangeMargin[kind], most))];
    });
  return Object.fromEntries(ranges);
}

/** `learned` says that a trained model gives the step its confidence, which already falls on unfamiliar input. */
export function learnSupport(cases: Case[], { kind, budget }: Pool, learned: boolean): Learned {
  const weigh = (some: Iterable<Case>): number => Array.from(some).reduce((sum, { weight }) => sum + weight, 0);
  const costs = channelsOf(cases).map((channel) => ({ ...channel, cost: weigh(channel.novelty.keys()) }));
  const outside = new Set(costs.flatMap(({ name, novelty }) => (ALWAYS_CLOSED.test(name) ? [...novelty.keys()] : [])));
  const lax = learned || kind !== 'read' ? SETTINGS.strictnessByBudget / budget : 1;
  const affordable = Math.min(SETTINGS.strictnessCost[kind], lax) * weigh(cases);
  let allowance = affordable;
  const channels = new Map<string, Support['channels'][string]>();
  // The message's words come first, since that is where a look-alike differs. Then the newest results, and the cheapest.
  const newest = cases[0]?.scene.latest.map(({ call }) => `result(${call.name})`) ?? [];
  const rank = (name: string): number =>
    name === MESSAGE_WORDS ? 0 : newest.some((source) => name.startsWith(source)) ? 1 : 2;
  costs.sort((a, b) => rank(a.name) - rank(b.name) || a.cost - b.cost);
  for (const { name, known, novelty, shown, cost } of costs) {
    const lost = [...novelty.keys()].filter((one) => !outside.has(one));
    const price = weigh(lost) + (known.length > 1 ? UNSEEN_COST : 0);
    const openText = channels.get(MESSAGE_WORDS)?.tolerance && /^message: (names|pairs|roles)$/.test(name);
    const pointless = learned && (openText || shown < cases.length / 2);
    if (ALWAYS_CLOSED.test(name) || (price <= allowance && cost <= affordable && !pointless)) {
      if (!ALWAYS_CLOSED.test(name)) allowance -= price;
      for (const one of lost) outside.add(one);
      channels.set(name, { known, tolerance: 0 });
    } else if (name.endsWith(': words') && !(learned && rank(name) > 1 && !name.startsWith('prompt'))) {
      const shares = [...novelty.values()].sort((a, b) => b - a);
      const tolerance = shares[Math.floor((1 - OPEN_QUANTILE) * cases.length)] ?? shares.at(-1) ?? 1;
      channels.set(name, { known, tolerance });
    }
  }
  const vectors = cases.flatMap(({ scene }) => (scene.vector && !scene.latest.length ? [scene.vector] : []));
  const clustered = channels.get(MESSAGE_WORDS)?.tolerance && vectors.length >= CASES_FOR_CLUSTER;
  const support: Support = {
    channels: Object.fromEntries([...channels].sort(([a], [b]) => (a < b ? -1 : 1))),
    ranges: rangesOf(cases, kind),
    after: (cases[0]?.scene.tools ?? [])
      .filter((tool) => cases.every(({ scene }) => scene.tools.includes(tool)))
      .sort(),
    ...(clustered ? { cluster: clusterOf(vectors) } : {}),
  };
  const open = costs.filter(
    ({ name, known, cost }) =>
      name.endsWith(': words') && (cost > OPEN_SHARE * weigh(cases) || known.length > OPEN_VOCABULARY),
  );
  return { support, outside, open: open.map(({ name }) => name) };
}
