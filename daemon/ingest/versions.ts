// Finds the version that a step belongs to, learning prompt templates and making new versions on the way.

import { generalise, narrow } from '../../models/templates.js';
import type { Setup } from '../../runtime/core/guard/trace.js';
import { digest } from '../../runtime/core/json.js';
import { SETTINGS } from '../../runtime/core/settings.js';
import { findClock } from '../../runtime/core/text/clock.js';
import { bestFit, fill, type Template } from '../../runtime/core/text/template.js';
import type { Asked, StepRecord } from '../../runtime/shim/records.js';
import { loadTexts } from '../store/cases.js';
import type { Store, VersionRow } from '../store/tables.js';
import { addEvent, inBatches } from '../store/write.js';
import { lendImports } from './lend.js';

type Version = Omit<VersionRow, 'template'> & { template: Template };

/** How many of the versions that were seen last are compared with a new prompt. */
const MOST_COMPARED = 20;
/** If so many versions differ only in one place of their prompts, that place is an input. */
const SIBLINGS = 3;

const parsed = (row: VersionRow): Version => ({ ...row, template: JSON.parse(row.template) });

const unsettled = ({ quiet }: Version): boolean => quiet < SETTINGS.templateSettlesAfter;

/** Lives for one transaction. */
export class Versions {
  readonly #store: Store;
  readonly #bySignature = new Map<string, Version[]>();
  readonly #touched = new Set<Version>();
  readonly #made = new Set<Version>();
  #reshaped = false;
  readonly #catchUp: () => Promise<void>;
  readonly #clocked = new Map<string, string>();

  /** `catchUp` stores the steps that have been given their version so far. */
  constructor(store: Store, catchUp: () => Promise<void>) {
    this.#store = store;
    this.#catchUp = catchUp;
  }

  /** Whether the catalog may be affected. Where an agent has had two snapshots, it matters which was seen last. */
  get changed(): boolean {
    const mixed = (all: Version[]): boolean => new Set(all.map(({ snapshot }) => snapshot)).size > 1;
    return this.#reshaped || this.#made.size > 0 || [...this.#bySignature.values()].some(mixed);
  }

  /** A step with no answer shows no snapshot, and so makes no version. */
  async of(record: StepRecord, asked: Asked, text: string): Promise<Version | undefined> {
    const prompt = this.#clocked.get(asked.prompt) ?? findClock(text).text;
    this.#clocked.set(asked.prompt, prompt);
    const all = this.#bySignature.get(asked.signature) ?? (await this.#load('signature', asked.signature));
    this.#bySignature.set(asked.signature, all);
    if (!record.turn) return bestFit(all, prompt);
    const siblings = all.filter(({ snapshot }) => snapshot === (record.snapshot ?? ''));
    let version = bestFit(siblings, prompt) ?? (await this.#widen(siblings, prompt));
    if (!version) {
      version = await this.#create(record, asked, prompt, siblings);
      all.unshift(version);
      this.#made.add(version);
    }
    if (unsettled(version) && (asked.anchor === 'opening' || !(await this.#hasSeen(version, record.run)))) {
      version.quiet += 1;
      if (!unsettled(version)) await this.#narrow(version, prompt);
    }
    if (record.outcome !== 'served') version.seen_at = Math.max(version.seen_at, record.at);
    this.#touched.add(version);
    return version;
  }

  async save(): Promise<void> {
    for (const { id, template, quiet, seen_at } of this.#touched) {
      await this.#store
        .updateTable('versions')
        .set({ template: JSON.stringify(template), quiet, seen_at })
        .where('id', '=', id)
        .execute();
    }
  }

  /** Chooses neighbours again for the agents that have a new version, or new imported steps. */
  async lend(): Promise<void> {
    const changed = [...this.#touched].filter((version) => version.imported || this.#made.has(version));
    const agents = new Map(changed.map((version) => [JSON.stringify([version.scope, version.agent]), version]));
    for (const { scope, agent } of agents.values()) await lendImports(this.#store, scope, agent);
  }

  async #load(column: 'signature' | 'scope', value: string, agent?: string): Promise<Version[]> {
    const all = this.#store.selectFrom('versions').selectAll().where(column, '=', value).orderBy('seen_at', 'desc');
    const query = agent ? all.where('agent', '=', agent) : all;
    return (await (column === 'scope' ? query.limit(MOST_COMPARED) : query).execute()).map(parsed);
  }

  async #hasSeen({ id }: Version, run: string): Promise<boolean> {
    await this.#catchUp();
    const steps = this.#store.selectFrom('steps').select('version').distinct().where('run', '=', run);
    return (await steps.execute()).some(({ version }) => version === id);
  }

  async #widen(siblings: Version[], prompt: string): Promise<Version | undefined> {
    for (const version of siblings.filter(unsettled).slice(0, MOST_COMPARED)) {
      const template = generalise(version.template, prompt);
      if (!template) continue;
      await this.#reread(version, template);
      return Object.assign(version, { quiet: 0 });
    }
    return undefined;
  }

  /** An edit to the instructions in a version's first runs opens a hole. It is closed when the template settles. */
  async #narrow(version: Version, prompt: string): Promise<void> {
    if (version.template.length < 2) return;
    await this.#catchUp();
    const chains = this.#store.selectFrom('chains').select('id').where('version', '=', version.id);
    const rows = await this.#store
      .selectFrom('steps')
      .select(['run', 'prompt'])
      .where('chain', 'in', chains)
      .orderBy('seq', 'desc')
      .$narrowType<{ prompt: string }>()
      .execute();
    const stored = await loadTexts(
      this.#store,
      rows.map((row) => row.prompt),
    );
    const textOf = (hash: string): string => findClock(stored.get(hash) ?? '').text;
    const latest = [...new Map(rows.map((row) => [row.run, row.prompt])).values()].slice(0, version.quiet - 1);
    const template = narrow(version.template, [prompt, ...latest.map(textOf)]);
    if (template.length === version.template.length) return;
    const retire = this.#store.updateTable('steps').set({ retired: 1 }).where('chain', 'in', chains);
    for (const hashes of inBatches([...stored.keys()].filter((hash) => !fill(template, textOf(hash)))))
      await retire.where('prompt', 'in', hashes).execute();
    await this.#reread(version, template);
  }

  /** A version's chains read the prompt by its holes, so they are compiled anew when those change. */
  async #reread(version: Version, template: Template): Promise<void> {
    await this.#catchUp();
    version.template = template;
    this.#reshaped = true;
    const chains = this.#store.selectFrom('chains').select('id').where('version', '=', version.id);
    await this.#store.deleteFrom('revisions').where('chain', 'in', chains).execute();
    await this.#store
      .updateTable('chains')
      .set((row) => ({
        program: null,
        evidence: null,
        pinned_after: null,
        state: 'shadow',
        cases: row
          .selectFrom('steps')
          .select((steps) => steps.fn.countAll<number>().as('cases'))
          .whereRef('steps.chain', '=', 'chains.id')
          .where('retired', '=', 0),
        compiled_cases: 0,
        epoch: row('epoch', '+', 1),
      }))
      .where('version', '=', version.id)
      .execute();
  }

  /** The version that a new one descends from: the same agent by name, or else by its prompt or its tools. */
  async #neighbourOf({ scope, agent }: StepRecord, asked: Asked, prompt: string): Promise<Version | undefined> {
    await this.save();
    const others = await this.#load('scope', scope, agent);
    const setups = await loadTexts(this.#store, [asked.setup, ...others.map(({ setup }) => setup)]);
    const toolsOf = (setup: string): string =>
      (JSON.parse(setups.get(setup) ?? '{}') as Partial<Setup>).tools?.map(({ name }) => name).join() ?? '';
    const settled = others.toSorted(
      (a, b) => Math.min(b.quiet, SETTINGS.templateSettlesAfter) - Math.min(a.quiet, SETTINGS.templateSettlesAfter),
    );
    return (
      settled.find(({ template }) => (prompt || agent) && generalise(template, prompt)) ??
      settled.find(({ setup }) => agent || (toolsOf(setup) && toolsOf(setup) === toolsOf(asked.setup)))
    );
  }

  async #create(record: StepRecord, asked: Asked, prompt: string, siblings: Version[]): Promise<Version> {
    const { scope, at, snapshot = '' } = record;
    const imported = record.outcome === 'imported';
    const neighbour = await this.#neighbourOf(record, asked, prompt);
    const alike = siblings
      .slice(0, MOST_COMPARED)
      .flatMap(({ template }) => [generalise(template, prompt) ?? []])
      .filter(({ length }) => length);
    const shared = alike.find(
      (wider) => alike.filter((other) => other.join('\0') === wider.join('\0')).length >= SIBLINGS,
    );
    const inherited = neighbour && bestFit([neighbour], prompt);
    const id = digest([asked.signature, snapshot, prompt, siblings.length].join('\0'), 10);
    const version: Version = {
      id,
      signature: asked.signature,
      scope,
      agent: record.agent ?? neighbour?.agent ?? `agent-${id.slice(0, 6)}`,
      setup: asked.setup,
      snapshot,
      template: inherited?.template ?? shared ?? [prompt],
      // A place that was found to vary only over many runs must not be narrowed away again.
      quiet: inherited?.quiet ?? (shared ? SETTINGS.templateSettlesAfter : 0),
      // An imported version lends and never borrows, so that two cannot vouch for each other.
      neighbour: imported ? null : (neighbour?.id ?? null),
      imported: Number(imported),
      stateful: 0,
      created_at: at,
      seen_at: at,
    };
    await this.#store
      .insertInto('versions')
      .values({ ...version, template: JSON.stringify(version.template) })
      .execute();
    await addEvent(this.#store, { kind: 'version', at, detail: `${id} of ${version.agent}` });
    return version;
  }
}
