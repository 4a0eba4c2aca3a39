// Allows or denies a tool or an agent, by editing the home's config.

import { existsSync, realpathSync } from 'node:fs';
import { addEvent } from '../../../daemon/store/events.js';
import { offeredTools } from '../../../daemon/store/reports/versions.js';
import type { AgentPolicy, Config, ToolPolicy } from '../../../runtime/core/config.js';
import { canonical, own } from '../../../runtime/core/json.js';
import { mayServe, policyFor } from '../../../runtime/core/policy.js';
import { prepareHome, writeAtomically } from '../../../runtime/shim/home.js';
import { validConfig } from '../access/config.js';
import { changeStore } from '../access/store.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

interface Target {
  tool?: string;
  agent?: string;
  /** Whether the user says that the tool only reads. */
  read?: boolean;
}

function withTool<P extends AgentPolicy>(policy: P, tool: string, change: ToolPolicy): P {
  return { ...policy, tools: { ...policy.tools, [tool]: { ...own(policy.tools, tool), ...change } } };
}

function withPermission(config: Config, { tool, agent, read }: Target, serve: boolean): Config {
  const change: ToolPolicy = read ? { effect: 'read', serve } : { serve };
  if (agent !== undefined) {
    const policy = own(config.agents, agent) ?? {};
    return {
      ...config,
      agents: { ...config.agents, [agent]: tool ? withTool(policy, tool, change) : { ...policy, serve } },
    };
  }
  // Whoever denies a tool means it for every agent.
  const agents = Object.entries(config.agents ?? {}).map(([name, policy]) => [
    name,
    !serve && own(policy.tools, tool ?? '')?.serve ? withTool(policy, tool ?? '', { serve: undefined }) : policy,
  ]);
  return { ...withTool(config, tool ?? '', change), agents: config.agents && Object.fromEntries(agents) };
}

function effectOfChange(serve: boolean, { tool }: Target): string {
  if (!serve) return tool ? 'Its calls are left to the model.' : 'All its steps are left to the model.';
  return tool
    ? 'Its calls are served wherever a promoted step makes them.'
    : 'Its promoted steps are served. Each tool that writes still has to be allowed.';
}

export async function setAllowed(
  cli: Invocation,
  kind: 'allow' | 'deny',
  tool: string | undefined,
  options: ReportOptions & Target,
): Promise<void> {
  const { agent, read } = options;
  const serve = kind === 'allow';
  if (tool === '' || agent === '' || (tool ?? agent) === undefined) {
    throw new CommandError(`The name of the ${agent === '' ? 'agent' : 'tool'} is empty.`, [
      `Name a tool, an --agent or both. Run ${cli.suggest('tools')} to list them.`,
    ]);
  }
  if (read && !tool) {
    throw new CommandError('--read needs the name of a tool.', [`Run ${cli.suggest('tools')} to list them.`]);
  }
  const before = validConfig(
    cli,
    kind,
    ...(tool ? [tool] : []),
    ...(agent ? ['--agent', agent] : []),
    ...(read ? ['--read'] : []),
  );
  const after = withPermission(before, { tool, agent, read }, serve);
  const changed = canonical(after) !== canonical(before);
  prepareHome(cli.home);
  // A config that links to a file under version control stays a link.
  const file = existsSync(cli.home.config) ? realpathSync(cli.home.config) : cli.home.config;
  writeAtomically(file, `${JSON.stringify({ version: 1, ...after }, null, 2)}\n`);

  const what = [read ? `${tool} as a read` : tool, agent && `the agent ${agent}`].filter(Boolean).join(' for ');
  // The config is what counts, so a broken store does not stand in the way.
  const offered = await changeStore(cli, async (store) => {
    if (changed) await addEvent(store, { kind, actor: cli.actor, detail: what });
    return offeredTools(store);
  }).catch((error: Error) => cli.warn(`warning: it is not in the ledger: ${error.message}`));
  const seen = [...(offered ?? [])].some(
    ([name, tools]) => name === (agent ?? name) && (!tool || tools.some((offer) => offer.name === tool)),
  );
  const overriddenFor = (agent ? [agent] : Object.keys(after.agents ?? {})).filter((name) => {
    const policy = policyFor(after, name, offered?.get(name));
    return serve && tool && !(policy.serve && mayServe(policy, tool));
  });
  if (!seen)
    cli.warn(
      `warning: no request so far has ${tool ? 'offered a tool named' : 'come from'} ${what}. Check the spelling.`,
    );
  if (cli.home.database)
    cli.warn('warning: each host of a fleet has its own config. Make the same change on the others.');
  for (const name of overriddenFor) cli.warn(`warning: the entry for the agent ${name} still forbids it.`);
  const verb = serve ? ['Allowed', 'Already allowed:'] : ['Denied', 'Already denied:'];
  cli.report({ tool: tool ?? null, agent, config: cli.home.config, changed, seen, overriddenFor }, options, () => [
    `${verb[changed ? 0 : 1]} ${what} in ${cli.home.config}.`,
    `${effectOfChange(serve, { tool })} Running agents need no restart.`,
  ]);
}
