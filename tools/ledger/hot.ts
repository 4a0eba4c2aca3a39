// The paths on which the model costs most, among those of the versions in use that are not served.

import { listChains } from '../../daemon/store/reports/chains.js';
import type { Store } from '../../daemon/store/store.js';
import type { Tally } from '../../daemon/store/tables.js';
import { total } from '../../daemon/store/tallies.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy } from '../../runtime/core/group.js';
import type { Suggest } from '../text/suggest.js';
import { hintOf, ofCurrent, type Versions } from './current.js';
import { diagnose } from './diagnosis.js';
import type { Diagnosis } from './lack.js';
import { priceOf } from './prices.js';
import { meanTokens } from './savings.js';
import { stepsBy } from './steps-by.js';

interface CountedPath extends Pick<Tally, 'agent' | 'version' | 'chain' | 'anchor'> {
  /** The tools that the model called there, or `(reply)`. */
  did: string;
  /** The steps that took this path, and those of them that were live. The costs are of those. */
  steps: number;
  live: number;
  tokens: number | null;
  ms: number;
  dollars: number | null;
  reasons: Record<string, number>;
}

export interface HotPath extends CountedPath, Diagnosis {
  /** Which agent it is, if its name does not say. */
  hint: string | null;
}

export interface HotQuery {
  tallies: Tally[];
  versions: Versions;
  config: Config;
  limit: number;
  suggest: Suggest;
}

/** A path is noise, and is not listed, while it has fewer steps than this and less than this share of its version's. */
const NOISE = { steps: 40, share: 0.01 };

function pathOf(taken: Tally[], config: Config): CountedPath {
  const { agent, version, chain, anchor, shape } = taken[0] as Tally;
  const live = taken.filter(({ outcome }) => outcome === 'live');
  const sums = total(live);
  const price = sums.metered ? priceOf(config, live[0] as Tally, meanTokens(sums)) : undefined;
  return {
    agent,
    version,
    chain,
    anchor,
    did: shape ?? '',
    steps: total(taken).steps,
    live: sums.steps,
    tokens: sums.metered ? sums.input + sums.output : null,
    ms: sums.ms,
    dollars: price ? price.dollars * sums.metered : null,
    reasons: stepsBy(live, ({ reason }) => reason),
  };
}

/** The dearest first: in money if every path has a price, else in tokens if every one has those, else in calls. */
export async function hotPaths(store: Store, query: HotQuery): Promise<HotPath[]> {
  const { tallies, versions, config, limit, suggest } = query;
  const answered = ofCurrent(tallies, versions).filter(({ chain, shape }) => chain && shape);
  const stepsOfVersion = stepsBy(answered, ({ version }) => version);
  const isNoise = ({ steps, version }: CountedPath): boolean =>
    steps < Math.min(NOISE.steps, NOISE.share * (stepsOfVersion[version ?? ''] ?? 0));
  const paths = [...groupBy(answered, ({ chain, shape }) => `${chain} ${shape}`).values()]
    .map((taken) => pathOf(taken, config))
    .filter((path) => path.live && !isNoise(path));
  const measure = (['dollars', 'tokens'] as const).find((key) => paths.every((path) => path[key] !== null)) ?? 'live';
  const chains = await listChains(store, tallies);
  const top: HotPath[] = [];
  for (const path of paths.sort((a, b) => (b[measure] ?? 0) - (a[measure] ?? 0))) {
    if (top.length === limit) break;
    const here = answered.filter(({ chain }) => chain === path.chain);
    const chain = chains.find(({ id }) => id === path.chain);
    const diagnosis = await diagnose(store, { did: path.did, here, chain, config, suggest });
    if (diagnosis) top.push({ ...path, hint: hintOf(versions, path.version), ...diagnosis });
  }
  return top;
}
