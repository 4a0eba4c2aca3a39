// What `allow` and `deny` do to a config.

import type { AgentPolicy, Config, ToolPolicy } from './config.js';
import { own } from './json.js';

/** A tool, an agent, or a tool of one agent. */
export interface Target {
  tool?: string;
  agent?: string;
  /** Whether the user says that the tool only reads. */
  read?: boolean;
}

export interface Permission extends Target {
  serve: boolean;
}

function withTool<P extends AgentPolicy>(policy: P, tool: string, change: ToolPolicy): P {
  return { ...policy, tools: { ...policy.tools, [tool]: { ...own(policy.tools, tool), ...change } } };
}

/** The key has to go. If it were only undefined, it would still hide the entry that holds for all agents. */
function withoutSay(policy: AgentPolicy, tool: string): AgentPolicy {
  const { serve, ...rest } = own(policy.tools, tool) ?? {};
  return { ...policy, tools: { ...policy.tools, [tool]: rest } };
}

export function withPermission(config: Config, { tool, agent, read, serve }: Permission): Config {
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
    !serve && own(policy.tools, tool ?? '')?.serve ? withoutSay(policy, tool ?? '') : policy,
  ]);
  return { ...withTool(config, tool ?? '', change), agents: config.agents && Object.fromEntries(agents) };
}
