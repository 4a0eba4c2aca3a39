// The paths on which the model costs most, and what keeps each from being served.

import { loadCases } from '../../daemon/store/cases.js';
import { type ChainSummary, listChains, type RuleReport, readChain } from '../../daemon/store/reports/chains.js';
import { readVersion } from '../../daemon/store/reports/versions.js';
import type { Store } from '../../daemon/store/store.js';
import type { Tally } from '../../daemon/store/tables.js';
import { total } from '../../daemon/store/tallies.js';
import { type Case, countTasks } from '../../models/case.js';
import { propose } from '../../models/synthesis/propose/index.js';
import { RequestIndex } from '../../models/synthesis/propose/request-index.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy, maxBy } from '../../runtime/core/group.js';
import { REASONS } from '../../runtime/core/guard/table.js';
import { canonical, isObject, isScalar, type Json, own } from '../../runtime/core/json.js';
import { shapeOf } from '../../runtime/core/messages/identity.js';
import { jsonReply } from '../../runtime/core/messages/json-reply.js';
import type { Turn } from '../../runtime/core/messages/message.js';
import type { Settings } from '../../runtime/core/settings.js';
import { percent } from '../text/numbers.js';
import { isProse } from '../text/prose.js';
import { priceOf } from './prices.js';
import { meanTokens } from './savings.js';

export interface HotPath extends Pick<Tally, 'agent' | 'version' | 'chain' | 'anchor'> {
  /** The tools that the model called there, or `(reply)`. */
  did: string;
  /** The steps that took this path, and those of them that were live. The costs are of those. */
  steps: number;
  live: number;
  tokens: number | null;
  ms: number;
  dollars: number | null;
  reasons: Record<string, number>;
  lacks: string[];
}

const CASES_READ = 100;
/** Below this share, an oddity is not what holds a path back. */
const TELLING = 0.1;
export const WARMING_UP = ['no-chain', 'in-shadow', 'young-step', 'demoted'];

/** Adds up steps by a name, the largest first. */
export function stepsBy(tallies: Tally[], nameOf: (tally: Tally) => string | null): Record<string, number> {
  const totals = [...groupBy(tallies, (tally) => nameOf(tally) ?? 'unknown')].map(
    ([name, group]) => [name, total(group).steps] as const,
  );
  return Object.fromEntries(totals.sort(([, a], [, b]) => b - a));
}

function valuesOf({ calls, text }: Turn): [name: string, Json][] {
  const parts = calls.length ? calls.map(({ args }) => args) : [jsonReply(text)?.value ?? text];
  return parts.flatMap((part): [string, Json][] =>
    isObject(part) ? Object.entries(part).map(([name, value]) => [`\`${name}\``, value]) : [['the reply', part]],
  );
}

/** The values that seldom recur, and that no operator finds in the request. */
function underived(cases: Case[], settings: Settings): string[] {
  const values = cases.flatMap(({ context, turn }) =>
    valuesOf(turn).map(([name, value]) => ({ name, value, context })),
  );
  return [...groupBy(values, ({ name }) => name)].flatMap(([name, occurrences]) => {
    const alike = groupBy(occurrences, ({ value }) => canonical(value));
    const lost = occurrences.filter(({ context, value }) => {
      if (!isScalar(value) || (alike.get(canonical(value))?.length ?? 0) >= settings.tasksPerAction) return false;
      const found = [...propose(new RequestIndex(context, settings), value, undefined, new Set()).values()];
      return found.every(({ expr }) => expr.kind === 'const' || expr.kind === 'template');
    });
    if (lost.length < occurrences.length / 2) return [];
    return lost.some(({ value }) => isProse(value))
      ? `${name} is free text`
      : `${name} is found nowhere in the request`;
  });
}

/** What has held a path back since it was first promoted. */
function heldBack(taken: Tally[]): string[] {
  const since = taken.filter(({ reason }) => !WARMING_UP.includes(reason ?? ''));
  const deopts = since.filter(({ outcome }) => outcome === 'live');
  const all = total(since).steps;
  return Object.entries(stepsBy(deopts, ({ reason }) => reason))
    .filter(([, steps]) => steps >= TELLING * all)
    .map(([reason, steps]) => {
      const detail = deopts.find((tally) => tally.reason === reason)?.detail;
      const meaning = own<{ meaning: string }>(REASONS, reason)?.meaning ?? '';
      const why = reason === 'not-allowed' ? `${detail} waits to be allowed` : `${reason}: ${detail ?? meaning}`;
      return `${why} (${steps} of ${all})`;
    });
}

/** Nothing for a path that is served by now. */
async function lacksOf(store: Store, path: HotPath, here: Tally[], chains: ChainSummary[]): Promise<string[]> {
  const taken = here.filter(({ shape }) => shape === path.did);
  const held = heldBack(taken);
  const chain = chains.find(({ id }) => id === path.chain);
  const { settings } = store.environment;
  const { program, rules = [] } = chain ? await readChain(store, chain, []) : {};
  // Where reads count by their effect, a rule may make this path's reads together with others.
  const bundles = ({ kind, tools }: RuleReport): boolean =>
    program?.habits?.match.reads === 'effect' &&
    kind === 'read' &&
    path.did.split('+').every((tool) => tools.includes(tool));
  const candidates = rules.filter((rule) => (rule.tools.join('+') || '(reply)') === path.did || bundles(rule));
  const waiting = maxBy(
    candidates.filter(({ lacks }) => lacks),
    ({ cases }) => cases,
  );
  if (candidates.length && !waiting) return held;

  const template = (await readVersion(store, path.version))?.template ?? [];
  const all = await loadCases(store, path.chain ?? '', template, 0, CASES_READ);
  const cases = all.filter(({ turn }) => shapeOf(turn) === path.did);
  const promoted = candidates.some(({ state }) => state === 'promoted');
  const waitingRule = own(program?.rules, waiting?.id ?? '');
  const isLearned = promoted || Boolean(waitingRule?.meaning ?? waitingRule?.prose);
  const free = cases.length >= settings.hotCount && !isLearned ? underived(cases, settings) : [];
  if (free.length) return free;
  if (waiting?.lacks) return [waiting.lacks, ...held];
  if (!all.length && held.length) return held;
  if (all.length < settings.hotCount) return [`${settings.hotCount - all.length} more runs, before it is compiled`];
  const tasks = settings.tasksPerAction - countTasks(cases);
  if (tasks > 0) return [`${tasks} more agreeing tasks`];
  if (!chain) return ['a compile, which the daemon has not done yet'];
  const others = 1 - path.steps / total(here).steps;
  return others >= TELLING
    ? [
        `the model ${path.did === '(reply)' ? 'calls a' : 'picks another'} tool ${percent(others)} of the time, and no branch tells when`,
      ]
    : ['no one expression gives its values across tasks'];
}

function pathOf(taken: Tally[], config: Config): HotPath {
  const { agent, version, chain, anchor, shape } = taken[0] as Tally;
  const live = taken.filter(({ outcome }) => outcome === 'live');
  const sums = total(live);
  const price = sums.metered ? priceOf(config, live[0] as Tally, meanTokens(sums)) : undefined;
  return {
    agent,
    version,
    chain,
    anchor,
    did: shape ?? '',
    steps: total(taken).steps,
    live: sums.steps,
    tokens: sums.metered ? sums.input + sums.output : null,
    ms: sums.ms,
    dollars: price ? price.dollars * sums.metered : null,
    reasons: stepsBy(live, ({ reason }) => reason),
    lacks: [],
  };
}

/** The dearest first: in money if every path has a price, else in tokens if every one has those, else in calls. */
export async function hotPaths(store: Store, tallies: Tally[], config: Config, limit: number): Promise<HotPath[]> {
  const answered = tallies.filter(({ chain, shape }) => chain && shape);
  const paths = [...groupBy(answered, ({ chain, shape }) => `${chain} ${shape}`).values()]
    .map((taken) => pathOf(taken, config))
    .filter(({ live }) => live);
  const measure = (['dollars', 'tokens'] as const).find((key) => paths.every((path) => path[key] !== null)) ?? 'live';
  const chains = await listChains(store, tallies);
  const top: HotPath[] = [];
  for (const path of paths.sort((a, b) => (b[measure] ?? 0) - (a[measure] ?? 0))) {
    const here = answered.filter(({ chain }) => chain === path.chain);
    const lacks = await lacksOf(store, path, here, chains);
    if (lacks.length && top.push({ ...path, lacks }) === limit) break;
  }
  return top;
}
