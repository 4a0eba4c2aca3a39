// Certifies the rules of a version's chains, and publishes the outcome.

import { LRUCache } from 'lru-cache';
import type { Applicant, Verdict } from '../../models/certification/applicant.js';
import type { Point } from '../../models/certification/evidence.js';
import { confirmed } from '../../models/certification/imported.js';
import { judge } from '../../models/certification/judge.js';
import { actionSchema, toolsIn } from '../../runtime/core/chain/action.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy } from '../../runtime/core/group.js';
import { policyFor } from '../../runtime/core/policy.js';
import { announce } from '../publish/catalog.js';
import { changeChains } from '../store/apply.js';
import { chainsOfVersion, pointsOfVersion, programOf, rulesOfVersion } from '../store/chains.js';
import type { Store } from '../store/store.js';
import type { VersionRow } from '../store/tables.js';
import { writing } from '../store/transaction.js';
import { loadVersion } from '../store/versions.js';
import { importedPoints } from './imported-evidence.js';

/** All that certification needs of a program: what each rule does, by its id. The trained models are far larger. */
type Outline = Map<string, Pick<Applicant, 'tools' | 'action'>>;

interface Candidate extends Applicant {
  chain: string;
  rule: string;
}

const OUTLINES_KEPT = 2000;

export class Certifier {
  readonly #store: Store;
  /** By chain and revision. A revision's program never changes, so it is parsed only once. */
  readonly #outlines = new LRUCache<string, Outline>({ max: OUTLINES_KEPT });

  constructor(store: Store) {
    this.#store = store;
  }

  /**
   * Makes a change, such as adding a revision, certifies the version as it then is, and announces the catalog. That is
   * one transaction, so no program is ever published under the certificate of another.
   */
  async publish(version: string, config: Config, change?: (inside: Store) => Promise<unknown>): Promise<void> {
    try {
      await writing(this.#store, async (inside) => {
        await change?.(inside);
        const row = await loadVersion(inside, version);
        // The version may have been forgotten while its chain was compiled.
        if (row) await this.#certify(inside, row, config);
        await announce(inside);
      });
    } catch (error) {
      // The number of a revision that was rolled back will be given to another program.
      this.#outlines.clear();
      throw error;
    }
  }

  async #certify(store: Store, version: VersionRow, config: Config): Promise<void> {
    const { settings } = store.environment;
    const policy = policyFor(config, version.agent);
    const { chains, candidates, unattributed } = await this.#gather(store, version);
    const live = [...candidates.flatMap(({ points }) => points), ...unattributed];
    // Like the unattributed points, a log's count in a pool and in no rule's own record.
    const imported = confirmed(await importedPoints(store, version), live, policy, settings);
    const byChain = new Map(chains.map((id) => [id, new Map<string, Verdict>()]));
    for (const [{ chain, rule }, verdict] of judge(candidates, [...imported, ...unattributed], policy, settings)) {
      byChain.get(chain)?.set(rule, verdict);
    }
    await changeChains(store, chains, async ({ apply }) => {
      for (const [chain, verdicts] of byChain) await apply(chain, { type: 'certified', verdicts });
    });
  }

  /** Gives every rule of the version with its evidence, and the points that belong to no rule of their chain. */
  async #gather(store: Store, { id: version, neighbour }: VersionRow) {
    const chains = await chainsOfVersion(store, version);
    const evidence = await pointsOfVersion(store, version);
    const states = new Map((await rulesOfVersion(store, version)).map((row) => [`${row.chain} ${row.step}`, row]));
    const nextDoor = neighbour ? await rulesOfVersion(store, neighbour) : [];
    const vouched = new Set(nextDoor.filter(({ state }) => state === 'promoted').map(({ step }) => step));
    const candidates: Candidate[] = [];
    const unattributed: Point[][] = [];
    for (const { id: chain, revision } of chains) {
      const outline: Outline = revision === undefined ? new Map() : await this.#outline(store, chain, revision);
      const points = evidence.get(chain) ?? [];
      const byRule = groupBy(points, (point) => point.step);
      unattributed.push(points.filter((point) => !outline.has(point.step)));
      for (const [rule, { tools, action }] of outline) {
        const before = states.get(`${chain} ${rule}`);
        candidates.push({
          chain,
          rule,
          tools,
          action,
          points: byRule.get(rule) ?? [],
          before,
          vouched: vouched.has(rule),
        });
      }
    }
    return { chains: chains.map(({ id }) => id), candidates, unattributed: unattributed.flat() };
  }

  async #outline(store: Store, chain: string, revision: number): Promise<Outline> {
    const key = `${chain} ${revision}`;
    const known = this.#outlines.get(key);
    if (known) return known;
    const outline: Outline = new Map();
    for (const [id, { action }] of Object.entries((await programOf(store, chain))?.rules ?? {})) {
      outline.set(id, { tools: toolsIn(action), action: JSON.stringify(actionSchema.encode(action)) });
    }
    this.#outlines.set(key, outline);
    return outline;
  }
}
