// `wellworn tools`

import type { Store, Tally } from '../../daemon/store/tables.js';
import { readTallies, total } from '../../daemon/store/tallies.js';
import type { Config, ToolPolicy } from '../../runtime/core/config.js';
import type { Setup } from '../../runtime/core/guard/trace.js';
import { effectOf, mayServe, policyFor, poolOf } from '../../runtime/core/policy.js';
import type { Home } from '../../runtime/shim/home.js';
import { percent } from '../wording.js';
import { validConfig } from './health.js';
import { readStore } from './read-store.js';
import { commandFor, paragraphs, type ReportOptions, report, table } from './terminal.js';

interface ToolReport {
  agent: string;
  tool: string;
  effect: 'read' | 'write';
  effectFrom: 'config' | 'name';
  /** `waiting` is a write that nobody has allowed or denied. */
  policy: 'allowed' | 'waiting' | 'denied';
  budget: number;
  audit: number;
  limits: NonNullable<ToolPolicy['limits']>;
  /** The steps that called it, and those of them that were served. */
  steps: number;
  served: number;
}

/** The names of the tools that each agent has offered. */
export async function offeredTools(store: Store): Promise<Map<string, Set<string>>> {
  const setups = await store
    .selectFrom('versions')
    .innerJoin('texts', 'texts.hash', 'versions.setup')
    .select(['agent', 'text'])
    .distinct()
    .orderBy('agent')
    .execute();
  const offered = new Map<string, Set<string>>();
  for (const { agent, text } of setups)
    offered.set(
      agent,
      new Set([...(offered.get(agent) ?? []), ...(JSON.parse(text) as Setup).tools.map(({ name }) => name)]),
    );
  return offered;
}

function toolReport(config: Config, tallies: Tally[], agent: string, tool: string): ToolReport {
  const policy = policyFor(config, agent);
  const [entry, effect] = [policy.tool(tool), effectOf(policy, tool)];
  const calls = tallies.filter((tally) => tally.agent === agent && tally.shape?.split('+').includes(tool));
  return {
    ...{ agent, tool, effect },
    effectFrom: entry.effect ? 'config' : 'name',
    policy: !policy.serve || entry.serve === false ? 'denied' : mayServe(policy, tool) ? 'allowed' : 'waiting',
    ...{ budget: poolOf(policy, [tool]).budget, audit: policy.audit[effect], limits: entry.limits ?? {} },
    steps: total(calls).steps,
    served: total(calls.filter(({ outcome }) => outcome === 'served')).steps,
  };
}

export async function tools(home: Home, options: ReportOptions & { agent?: string }): Promise<void> {
  const config = validConfig(home, 'tools');
  const [offered, tallies] = (await readStore(
    home,
    async (store) => [await offeredTools(store), await readTallies(store)] as const,
  )) ?? [[], []];
  const list = [...offered]
    .filter(([agent]) => agent === (options.agent ?? agent))
    .flatMap(([agent, names]) => [...names].sort().map((tool) => toolReport(config, tallies, agent, tool)));
  const rows = list.map(({ agent, tool, effect, effectFrom, policy, budget, audit, served, steps, limits }) => [
    ...[agent, tool, `${effect} (by ${effectFrom})`, policy, percent(budget), percent(audit), served, steps],
    Object.keys(limits).length ? JSON.stringify(limits) : '',
  ]);
  const waiting = list.find(({ policy }) => policy === 'waiting');
  report({ tools: list }, options, () =>
    list.length
      ? paragraphs(
          table([['AGENT', 'TOOL', 'EFFECT', 'POLICY', 'BUDGET', 'AUDIT', 'SERVED', 'STEPS', 'LIMITS'], ...rows]),
          waiting
            ? [`A write is served only once you allow it, as with ${commandFor(home, 'allow', waiting.tool)}.`]
            : [],
        )
      : [`No request has offered a tool yet. Run ${commandFor(home, 'doctor')} if you expected one.`],
  );
}
