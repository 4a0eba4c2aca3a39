// Reads from the store the rules of a version, each with all the evidence that bears on it.

import { LRUCache } from 'lru-cache';
import type { Applicant } from '../../models/certification/applicant.js';
import type { Evidence, Point } from '../../models/certification/evidence.js';
import { forestalledAmong, type Predictions } from '../../models/certification/forestalled.js';
import type { Trial } from '../../models/certification/trials.js';
import { trialsOf } from '../../models/certification/trials.js';
import { actionSchema, toolsIn } from '../../runtime/core/chain/action.js';
import { groupBy } from '../../runtime/core/group.js';
import { type Policy, poolOf } from '../../runtime/core/policy.js';
import { type Edit, editsBehind, vouchedEdits } from '../edits/lineage.js';
import { matches } from '../ingest/lend.js';
import { chainsOfVersion, evidenceOfVersion, programOf, rulesOfVersion } from '../store/chains.js';
import type { Store } from '../store/store.js';
import type { VersionRow } from '../store/tables.js';
import { describeVersion, forerunnersOf } from '../store/versions.js';

export interface Candidate extends Applicant {
  chain: string;
  rule: string;
}

/** All that certification needs of a program: what each rule does, by its id. The trained models are far larger. */
type Outline = Map<string, Pick<Applicant, 'tools' | 'action'> & { safetyCheck?: true }>;

/** By the rule's id, which names its anchor too. */
type Trials = Map<string, Trial[]>;

function trialsByRule(points: Point[]): Trials {
  const byRule = groupBy(points, ({ step }) => step);
  return new Map(Array.from(byRule, ([rule, ofRule]) => [rule, trialsOf(ofRule)]));
}

/** A chain's evidence, as it is stored and as it has been read. */
interface ReadEvidence {
  text: string;
  evidence: Predictions;
  trials: Trials;
}

const OUTLINES_KEPT = 2000;
const EVIDENCE_CHARACTERS_KEPT = 16_000_000;

export class Applicants {
  /** By chain and revision. A revision's program never changes, so it is parsed only once. */
  readonly #outlines = new LRUCache<string, Outline>({ max: OUTLINES_KEPT });
  /** By chain. A version is certified whenever one of its chains is compiled, and the others' evidence is then unchanged. */
  readonly #trials = new LRUCache<string, ReadEvidence>({
    maxSize: EVIDENCE_CHARACTERS_KEPT,
    sizeCalculation: ({ text }) => text.length,
  });

  /** The number of a revision that was rolled back will be given to another program. */
  forget(): void {
    this.#outlines.clear();
  }

  async of(store: Store, version: VersionRow, policy: Policy): Promise<{ chains: string[]; candidates: Candidate[] }> {
    const chains = await chainsOfVersion(store, version.id);
    const { trials, forestalled } = await this.#trialsIn(store, version.id);
    const states = new Map((await rulesOfVersion(store, version.id)).map((row) => [`${row.chain} ${row.step}`, row]));
    const forerunners = await forerunnersOf(store, version);
    const logged = await this.#logged(store, version, forerunners[0]);
    // An edit is a known change. Only a read may lean on the evidence from before one that nobody has vouched for.
    const edits = await editsBehind(store, version);
    const beforeAnyEdit = await this.#beforeEdits(store, edits);
    const beforeVouchedEdits = await this.#beforeEdits(store, vouchedEdits(edits));

    const candidates: Candidate[] = [];
    for (const { id: chain, revision, disabled } of chains) {
      const outline: Outline = revision === undefined ? new Map() : await this.#outline(store, chain, revision);
      for (const [rule, { tools, action, safetyCheck }] of outline) {
        const heldAsCheck = safetyCheck && !policy.serveSafetyChecks ? 'safety check' : undefined;
        candidates.push({
          chain,
          rule,
          tools,
          action,
          trials: trials.get(rule) ?? [],
          forestalled: forestalled.has(rule),
          before: states.get(`${chain} ${rule}`),
          barred: disabled ? `chain ${chain}` : heldAsCheck,
          logged: logged?.get(rule),
          beforeEdit: (poolOf(policy, tools).kind === 'read' ? beforeAnyEdit : beforeVouchedEdits).get(rule),
        });
      }
    }
    return { chains: chains.map(({ id }) => id), candidates };
  }

  /** The trials of the version's neighbour, if that is imported and matches it. */
  async #logged(store: Store, version: VersionRow, neighbour: VersionRow | undefined): Promise<Trials | undefined> {
    if (!neighbour?.imported) return undefined;
    const lender = await describeVersion(store, neighbour.id);
    const borrower = await describeVersion(store, version.id);
    if (!lender || !borrower || !matches(lender, borrower)) return undefined;
    return (await this.#trialsIn(store, lender.id)).trials;
  }

  /** A rule's past ends at the version in which it was last demoted, or before the earliest of these edits. */
  async #beforeEdits(store: Store, edits: Edit[]) {
    const pasts = new Map<string, NonNullable<Applicant['beforeEdit']>>();
    const ended = new Set<string>();
    for (const { id } of edits.map(({ from }) => from)) {
      const { trials } = await this.#trialsIn(store, id);
      for (const standing of await rulesOfVersion(store, id)) {
        if (ended.has(standing.step)) continue;
        if (standing.demotions) ended.add(standing.step);
        const later = pasts.get(standing.step);
        // A verdict with a threshold of 1 is that of a rule which never got as far as being served there.
        const verdict = later?.verdict ?? (standing.threshold < 1 ? standing : undefined);
        pasts.set(standing.step, { verdict, trials: [...(trials.get(standing.step) ?? []), ...(later?.trials ?? [])] });
      }
    }
    return pasts;
  }

  /** Also gives the rules that have lost some of their points, because serving would forestall those. */
  async #trialsIn(store: Store, version: string): Promise<{ trials: Trials; forestalled: Set<string> }> {
    const chains = (await evidenceOfVersion(store, version)).map(({ id, evidence }) => this.#read(id, evidence));
    const forestalled = forestalledAmong(
      chains.map(({ evidence }) => evidence),
      store.environment.settings.fits.sureEnough,
    );
    const counted = ({ evidence: { points }, trials }: ReadEvidence): Trials => {
      const kept = points.filter((point) => !forestalled.has(point));
      return kept.length < points.length ? trialsByRule(kept) : trials;
    };
    return {
      trials: new Map(chains.flatMap((chain) => [...counted(chain)])),
      forestalled: new Set(Array.from(forestalled, ({ step }) => step)),
    };
  }

  #read(chain: string, text: string): ReadEvidence {
    const known = this.#trials.get(chain);
    if (known?.text === text) return known;
    const { points, tested, through }: Evidence = JSON.parse(text);
    const read = { text, evidence: { points, tested, through }, trials: trialsByRule(points) };
    this.#trials.set(chain, read);
    return read;
  }

  async #outline(store: Store, chain: string, revision: number): Promise<Outline> {
    const key = `${chain} ${revision}`;
    const known = this.#outlines.get(key);
    if (known) return known;
    const outline: Outline = new Map();
    for (const [id, { action, safetyCheck }] of Object.entries((await programOf(store, chain))?.rules ?? {})) {
      outline.set(id, { tools: toolsIn(action), action: JSON.stringify(actionSchema.encode(action)), safetyCheck });
    }
    this.#outlines.set(key, outline);
    return outline;
  }
}
