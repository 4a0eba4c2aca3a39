// Certifies the rules of a version's chains, and publishes the outcome.

import type { Verdict } from '../../models/certification/applicant.js';
import { judge } from '../../models/certification/judge.js';
import type { Config } from '../../runtime/core/config.js';
import { policyFor } from '../../runtime/core/policy.js';
import { announce } from '../publish/catalog.js';
import { changeChains } from '../store/apply.js';
import type { Store } from '../store/store.js';
import type { VersionRow } from '../store/tables.js';
import { writing } from '../store/transaction.js';
import { loadVersion, toolsOfVersion } from '../store/versions.js';
import { Applicants } from './applicants.js';

export class Certifier {
  readonly #store: Store;
  readonly #applicants = new Applicants();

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
      this.#applicants.forget();
      throw error;
    }
  }

  async #certify(store: Store, version: VersionRow, config: Config): Promise<void> {
    const { settings } = store.environment;
    const policy = policyFor(config, version.agent, await toolsOfVersion(store, version.id));
    const { chains, candidates } = await this.#applicants.of(store, version, policy);
    const verdicts = judge(candidates, policy, settings);
    const byChain = new Map(chains.map((id) => [id, new Map<string, Verdict>()]));
    for (const [index, { chain, rule }] of candidates.entries())
      byChain.get(chain)?.set(rule, verdicts[index] as Verdict);
    await changeChains(store, chains, async ({ apply }) => {
      for (const [chain, ofChain] of byChain) await apply(chain, { type: 'certified', verdicts: ofChain });
    });
  }
}
