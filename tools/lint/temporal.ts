// Checks what the config says of how a Temporal workflow calls each tool.

import type { Config } from '../../runtime/core/config.js';
import { at, isObject, type Json, own } from '../../runtime/core/json.js';
import type { Tool } from '../../runtime/core/messages/request.js';
import { effectOf, type Policy, policyFor } from '../../runtime/core/policy.js';
import type { ExportedVersion } from '../export/files.js';
import { compensatorsOf, mayRetry } from '../export/temporal/settings.js';
import type { FileProblem } from './files.js';
import type { Problem } from './problem.js';

type Finding = [level: Problem['level'], message: string];

/** What is wrong with a limit on this argument. Where a schema does not list its fields, nothing can be said. */
function faultInLimit(schema: Json, argument: string): string | undefined {
  let field: Json | undefined = schema;
  for (const name of argument.split('.')) {
    const properties = at(field, ['properties']);
    if (!isObject(properties)) return undefined;
    field = own(properties, name);
    if (field === undefined) return `the tool has no argument ${argument}`;
  }
  const types = [at(field, ['type']) ?? 'number'].flat();
  return types.includes('number') || types.includes('integer') ? undefined : `${argument} is no number`;
}

function checkCompensation(tool: Tool, compensate: string, offered: Tool[], policy: Policy): Finding[] {
  if (compensate === tool.name) return [['error', 'compensate: a tool cannot undo itself']];
  if (effectOf(policy, tool.name) === 'read') return [['warning', 'compensate: a read has nothing to undo']];
  const undoing = offered.find(({ name }) => name === compensate);
  if (!undoing)
    return [['warning', `compensate: the agent has no tool ${compensate}, so only the worker will know it`]];
  const needed = [at(undoing.schema, ['required']) ?? []].flat().map(String);
  const lacking = needed.filter((name) => at(tool.schema, ['properties', name]) === undefined);
  return lacking.length
    ? [['warning', `compensate: ${compensate} gets this tool's arguments, which lack ${lacking.join(', ')}`]]
    : [];
}

function checkTool(name: string, offered: Tool[], policy: Policy): Finding[] {
  const { retry, approval, approvalTimeoutSeconds, compensate } = policy.tool(name).temporal ?? {};
  const tool = offered.find((candidate) => candidate.name === name);
  const undoes = compensatorsOf(
    policy,
    offered.map((other) => other.name),
  ).includes(name);
  if (!tool && !undoes) return [];
  const findings: Finding[] = [];
  if (retry && retry.attempts !== 1 && !mayRetry(policy, name, undoes))
    findings.push(['error', 'retry: a write is made again only with "idempotent": true']);
  if (approvalTimeoutSeconds && !approval) findings.push(['warning', 'approvalTimeoutSeconds: there is no approval']);
  if (approval && undoes) findings.push(['warning', 'approval: none is asked for when this tool undoes a call']);
  const fault = tool && typeof approval === 'object' && faultInLimit(tool.schema, approval.argument);
  if (fault) findings.push(['error', `approval: ${fault}`]);
  return tool && compensate ? [...findings, ...checkCompensation(tool, compensate, offered, policy)] : findings;
}

export function lintTemporal(versions: ExportedVersion[], config: Config): FileProblem[] {
  const found = new Map<string, Problem['level']>();
  const named = new Set<string>();
  const known = new Set<string>();
  for (const { agent, tools } of versions) {
    if (!tools) continue;
    const policy = policyFor(config, agent, tools);
    const offered = tools.map(({ name }) => name);
    for (const name of [...offered, ...compensatorsOf(policy, offered)]) known.add(name);
    for (const name of Object.keys({ ...config.tools, ...own(config.agents, agent)?.tools })) {
      if (!policy.tool(name).temporal) continue;
      named.add(name);
      for (const [level, text] of checkTool(name, tools, policy)) found.set(`tools.${name}.temporal.${text}`, level);
    }
  }
  // A misspelt name would lose an approval without a sign.
  for (const name of named)
    if (!known.has(name)) found.set(`tools.${name}.temporal: no agent has this tool`, 'warning');
  return Array.from(found, ([message, level]) => ({ source: 'config.json', level, rule: 'temporal', message }));
}
