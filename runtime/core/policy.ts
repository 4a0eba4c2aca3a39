// What the config means for one agent and one tool.

import type { Config, ToolPolicy } from './config.js';
import { own } from './json.js';
import { HANDOFF_TOOL, NOT_ONLY_READING, READING_VERBS } from './languages/english.js';
import { POLICY_DEFAULTS } from './settings.js';

/** A step is a `read` or a `write` if it calls tools, and a `reply` if it does not. */
export type Kind = 'read' | 'write' | 'reply';

export interface Policy {
  budget: Record<Kind, number>;
  audit: Record<Kind, number>;
  serve: boolean;
  serveWrites: boolean;
  serveSafetyChecks: boolean;
  maxServedInARow: number;
  tool(name: string): ToolPolicy;
}

/** The rules whose evidence is counted together, and the share of them that may be wrong. */
export interface Pool {
  name: string;
  kind: Kind;
  budget: number;
}

/** Whether a tool's name plainly is a read: `get_order`, `crm__findUser`, a handoff. */
export function readsByName(name: string): boolean {
  if (HANDOFF_TOOL.test(name)) return true;
  const last = name.split(/__|[.:/]/).at(-1) ?? '';
  const [verb = '', ...rest] = last
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/);
  return READING_VERBS.has(verb) && !rest.some((word) => NOT_ONLY_READING.has(word));
}

export function policyFor(config: Config, agent: string): Policy {
  const special = own(config.agents, agent) ?? {};
  return {
    budget: { ...POLICY_DEFAULTS.budget, ...config.budget, ...special.budget },
    audit: { ...POLICY_DEFAULTS.audit, ...config.audit, ...special.audit },
    serve: special.serve ?? config.serve ?? true,
    serveWrites: special.serveWrites ?? config.serveWrites ?? false,
    serveSafetyChecks: special.serveSafetyChecks ?? config.serveSafetyChecks ?? false,
    maxServedInARow: special.maxServedInARow ?? config.maxServedInARow ?? POLICY_DEFAULTS.maxServedInARow,
    tool(name) {
      const general = own(config.tools, name);
      const particular = own(special.tools, name);
      // An agent's limit on one argument must not lift the limit on another.
      const limits = general?.limits && { limits: { ...general.limits, ...particular?.limits } };
      return { ...general, ...particular, ...limits };
    },
  };
}

export function effectOf(policy: Policy, tool: string): 'read' | 'write' {
  return policy.tool(tool).effect ?? (readsByName(tool) ? 'read' : 'write');
}

export function mayServe(policy: Policy, tool: string): boolean {
  return policy.tool(tool).serve ?? (effectOf(policy, tool) === 'read' || policy.serveWrites);
}

export function kindOf(policy: Policy, tools: string[]): Kind {
  if (!tools.length) return 'reply';
  return tools.some((tool) => effectOf(policy, tool) === 'write') ? 'write' : 'read';
}

export function poolOf(policy: Policy, tools: string[]): Pool {
  const kind = kindOf(policy, tools);
  const apart = tools.filter((tool) => policy.tool(tool).budget !== undefined);
  if (!apart.length) return { name: kind, kind, budget: policy.budget[kind] };
  const budgets = tools.map((tool) => policy.tool(tool).budget ?? policy.budget[effectOf(policy, tool)]);
  return { name: `tool ${apart.join('+')}`, kind, budget: Math.min(...budgets) };
}
