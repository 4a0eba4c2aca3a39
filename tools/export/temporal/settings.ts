// How a workflow calls each tool: what the config says, with the defaults filled in.

import type { Json } from '../../../runtime/core/json.js';
import { effectOf, type Policy } from '../../../runtime/core/policy.js';

const DEFAULTS = { timeoutSeconds: 60, attempts: 3, delaySeconds: 1, backoff: 2, approvalTimeoutSeconds: 86_400 };

const inMs = (seconds: number): number => Math.round(seconds * 1000);

/** A call that may change something is made again only if the user has said that this is safe. */
export function mayRetry(policy: Policy, tool: string, undoes: boolean): boolean {
  return policy.tool(tool).temporal?.idempotent ?? (!undoes && effectOf(policy, tool) === 'read');
}

/** The tools that undo a call to one of these. */
export function compensatorsOf(policy: Policy, tools: string[]): string[] {
  return [...new Set(tools.flatMap((tool) => policy.tool(tool).temporal?.compensate ?? []))];
}

/** A tool's entry in the workflow's table, by its keys. */
export function settingsOf(policy: Policy, tool: string, undoes: boolean): Record<string, Json> {
  const { retry, compensate, approval, ...given } = policy.tool(tool).temporal ?? {};
  const { timeoutSeconds, attempts, delaySeconds, backoff, approvalTimeoutSeconds } = {
    ...DEFAULTS,
    ...given,
    ...retry,
  };
  const retries = { maximumAttempts: attempts, initialInterval: inMs(delaySeconds), backoffCoefficient: backoff };
  const limit = typeof approval === 'object' && { argument: approval.argument.split('.'), above: approval.above };
  return {
    activity: {
      startToCloseTimeout: inMs(timeoutSeconds),
      retry: mayRetry(policy, tool, undoes) ? retries : { maximumAttempts: 1 },
    },
    ...(compensate && { compensate }),
    ...(approval && { approval: { timeoutMs: inMs(approvalTimeoutSeconds), ...(limit && { limit }) } }),
  };
}
