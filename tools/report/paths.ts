// The tree of an agent's paths. An edge is what the agent did at one point, and leads to the point after it.

import type { Tally } from '../../daemon/store/tables.js';
import { total } from '../../daemon/store/tallies.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy } from '../../runtime/core/group.js';
import type { Terms } from '../../runtime/core/messages/agreement.js';
import { anchorAfter, anchorName, parseAnchor } from '../../runtime/core/messages/anchor.js';
import { policyFor } from '../../runtime/core/policy.js';
import { type HotPath, WARMING_UP } from '../ledger/hot.js';
import { shortId } from '../text/names.js';
import { count, figure } from '../text/numbers.js';
import { type Html, html } from './html.js';

const MOST_VERSIONS = 8;
const MOST_EDGES = 8;
/** An edge is marked as deopting from this share of its steps on. */
const DEOPTING = 0.05;

const largestFirst = (groups: Map<string, Tally[]>): [string, Tally[]][] =>
  [...groups].sort(([, a], [, b]) => total(b).steps - total(a).steps);

function drawEdge(shape: string, group: Tally[], hot: HotPath | undefined): Html {
  const { steps } = total(group);
  const having = (wanted: (tally: Tally) => unknown): number => total(group.filter(wanted)).steps;
  const parts = {
    served: having(({ outcome }) => outcome === 'served'),
    audited: having(({ outcome }) => outcome === 'audited'),
    deopt: having(({ deopt }) => deopt),
  };
  const bar = Object.entries(parts).map(
    ([name, counted]) => html`<i class="${name}" style="width:${(100 * counted) / steps}%"></i>`,
  );
  const served = parts.served > having(({ reason }) => !WARMING_UP.includes(reason ?? '')) / 2;
  return html`<div class="edge"><code>${shape}</code><span class="bar">${bar}</span>
<span class="quiet">${figure(parts.served)} of ${figure(steps)} served</span>
${served && html`<b class="tag served">served</b>`}
${parts.deopt >= DEOPTING * steps && html`<b class="tag deopt">${count(parts.deopt, 'deopt')}</b>`}
${hot && !served && html`<b class="tag hot">hot</b><span class="quiet">lacks: ${hot.lacks.join('; ')}</span>`}</div>`;
}

function drawVersion(tallies: Tally[], hot: HotPath[], config: Config): Html[] {
  // The ledger does not say which tools only read, but runs have stood at the joined anchor only if these do.
  const terms: Terms = { match: policyFor(config, tallies[0]?.agent ?? '').match, kindOf: () => 'read' };
  const anchorFollowing = (anchor: string, shape: string): string => {
    const joined = anchorName(anchorAfter(parseAnchor(anchor), shape.split('+'), terms));
    return tallies.some((tally) => tally.anchor === joined) ? joined : `after ${shape}`;
  };
  const unseen = groupBy(tallies, ({ anchor }) => anchor ?? '');
  const draw = (anchor: string): Html => {
    const edges = largestFirst(groupBy(unseen.get(anchor) ?? [], ({ shape }) => shape ?? ''));
    unseen.delete(anchor);
    const items = edges.slice(0, MOST_EDGES).map(([shape, group]) => {
      const next = anchorFollowing(anchor, shape);
      const known = tallies.some((tally) => tally.anchor === next);
      const onward = unseen.has(next) ? draw(next) : known && html`<div class="quiet">↺ goes on as shown above</div>`;
      const path = hot.find(({ chain, did }) => chain === group[0]?.chain && did === shape);
      return html`<li>${drawEdge(shape, group, path)}${onward}</li>`;
    });
    const more = edges.length - items.length;
    return html`<ul>${items}${more > 0 && html`<li class="quiet">and ${count(more, 'rarer path')}</li>`}</ul>`;
  };
  const roots = ['opening', 'message', ...unseen.keys()];
  return roots.flatMap((anchor) =>
    unseen.has(anchor) ? html`<div class="tree"><code>${anchor}</code>${draw(anchor)}</div>` : [],
  );
}

export function drawPaths(tallies: Tally[], hot: HotPath[], config: Config): Html {
  const answered = tallies.filter(({ version, shape }) => version && shape);
  const versions = largestFirst(groupBy(answered, ({ version }) => version ?? ''));
  const shown = versions.slice(0, MOST_VERSIONS).map(([version, group]) => {
    const about = `version ${shortId(version)}, ${group[0]?.model}, ${count(total(group).steps, 'step')}`;
    return html`<h3>${group[0]?.agent} <span class="quiet">${about}</span></h3>${drawVersion(group, hot, config)}`;
  });
  const more = versions.length - shown.length;
  return html`${shown}${more > 0 && html`<p class="quiet">And ${count(more, 'smaller version')}: choose with --agent.</p>`}`;
}
