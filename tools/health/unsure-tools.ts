// The tools that are left to the model only because nothing says whether they read or write.

import type { Config } from '../../runtime/core/config.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { mayServe, policyFor } from '../../runtime/core/policy.js';
import type { Suggest } from '../text/suggest.js';

/** Those that are among the steps' calls. A tool that the user has allowed or denied is not asked about. */
export function unsureTools(
  config: Config,
  offered: Map<string, Tool[]>,
  steps: { agent: string | null; shape: string | null }[],
): string[] {
  const unsure = steps.flatMap(({ agent, shape }) => {
    const tools = offered.get(agent ?? '') ?? [];
    const policy = policyFor(config, agent ?? '', tools);
    const called = tools.map(({ name }) => name).filter((name) => shape?.split('+').includes(name));
    return called.filter(
      (name) => policy.effect(name).unsure && !mayServe(policy, name) && policy.tool(name).serve !== false,
    );
  });
  return [...new Set(unsure)].sort();
}

export function askIfRead(tool: string, suggest: Suggest): string {
  return `${tool} is taken for a write. Does it only read? If so, run ${suggest('allow', tool, '--read')}.`;
}
