// What the config means for one agent and one tool.
import type { Config, ToolPolicy } from './config.js';
import { own } from './json.js';
import type { Kind } from './messages/message.js';

export interface Policy {
  budget: Record<Kind, number>;
  audit: Record<Kind, number>;
  serve: boolean;
  serveWrites: boolean;
  serveSafetyChecks: boolean;
  maxServedInARow: number;
  tool(name: string): ToolPolicy;
}

/** The steps whose evidence is counted together, and the share of them that may be wrong. */
export interface Pool {
  name: string;
  kind: Kind;
  budget: number;
}

const words = (text: string): Set<string> => new Set(text.split(' '));
const READING = words('get list find search read fetch lookup look query retrieve describe show view count calculate');
const NOT_ONLY_READING = words(
  'or and then create update delete remove set add put post send write save insert upsert cancel reset clear mark ' +
    'acquire claim reserve pop consume execute run exec sql modify edit make submit pay charge drop purge destroy ' +
    'replace append push',
);

/** Whether a tool's name plainly is a read: `get_order`, `crm__findUser`, a handoff. */
export function readsByName(name: string): boolean {
  if (/^(transfer|hand_?off)_to_(?!.*(human|account|bank|saving|checking|wallet))\w*agent$/i.test(name)) return true;
  const last = name.split(/__|[.:/]/).at(-1) ?? '';
  const [verb = '', ...rest] = last
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/);
  return READING.has(verb) && !rest.some((word) => NOT_ONLY_READING.has(word));
}

export function policyFor(config: Config, agent: string): Policy {
  const special = own(config.agents, agent) ?? {};
  return {
    budget: { read: 0.05, write: 0.01, reply: 0.01, ...config.budget, ...special.budget },
    audit: { read: 0.03, write: 0.1, reply: 0.03, ...config.audit, ...special.audit },
    serve: special.serve ?? config.serve ?? true,
    serveWrites: special.serveWrites ?? config.serveWrites ?? false,
    serveSafetyChecks: special.serveSafetyChecks ?? config.serveSafetyChecks ?? false,
    maxServedInARow: special.maxServedInARow ?? config.maxServedInARow ?? 25,
    tool(name) {
      const [general, particular] = [own(config.tools, name), own(special.tools, name)];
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
