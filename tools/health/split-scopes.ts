// Agents that look the same but learn apart, since each credential is a scope.

import { credentialScopes } from '../../daemon/store/reports/scopes.js';
import type { Store } from '../../daemon/store/store.js';
import { groupBy } from '../../runtime/core/group.js';
import { differingSources } from '../../runtime/shim/scope.js';
import { figure } from '../text/numbers.js';

export interface SplitAgent {
  agent: string;
  scopes: number;
  /** The headers, cookies and query parameters that differ, apart from the provider's key. */
  by: string[];
}

/** So many credentials for one agent are more likely a value that rotates than so many tenants. */
const MANY_SCOPES = 3;

export async function splitAgents(store: Store): Promise<SplitAgent[]> {
  const bySetup = groupBy(await credentialScopes(store), ({ setup }) => setup);
  return [...bySetup.values()]
    .filter((rows) => rows.length >= MANY_SCOPES)
    .map((rows) => ({
      agent: rows[0]?.agent ?? '',
      scopes: rows.length,
      by: differingSources(rows.map(({ scope }) => scope)),
    }));
}

export function describeSplit({ agent, scopes, by }: SplitAgent): string[] {
  const split = `${agent} came with ${figure(scopes)} different credentials, and learns from nothing under each.`;
  const rotates = 'If its token rotates, give it one `scope`: the option of createShim, --scope, or WELLWORN_SCOPE.';
  if (!by.length) return [split, rotates];
  return [
    split,
    `They differ in ${by.join(', ')}.`,
    `If that says nothing of who calls, set WELLWORN_NOT_CREDENTIALS=${by.join(',')} for the agent or its proxy, or the option \`notCredentials\`.`,
    rotates,
  ];
}
