// Finds the version that a step belongs to, learning prompt templates and making new versions on the way.
import type { Asked, StepRecord } from '../../runtime/home/records.js';
import { digest } from '../../runtime/json.js';
import { SETTINGS } from '../../runtime/settings.js';
import { findClock } from '../../runtime/text/clock.js';
import { bestFit, type Template } from '../../runtime/text/template.js';
import type { Setup } from '../../runtime/trace.js';
import { loadTexts } from '../store/cases.js';
import type { Store, VersionRow } from '../store/tables.js';
import { addEvent } from '../store/write.js';
import { generalise } from './generalise.js';

type Version = Omit<VersionRow, 'template'> & { template: Template };

/** How many of the versions that were seen last are compared with a new prompt. */
const MOST_COMPARED = 20;
/** If so many versions differ only in one place of their prompts, that place is an input. */
const SIBLINGS = 3;

const parsed = (row: VersionRow): Version => ({ ...row, template: JSON.parse(row.template) });

/** Lives for one transaction. */
export class Versions {
  readonly #store: Store;
  readonly #bySignature = new Map<string, Version[]>();
  readonly #touched = new Set<Version>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** A step with no answer shows no snapshot, and so makes no version. */
  async of(record: StepRecord, asked: Asked, text: string): Promise<Version | undefined> {
    const prompt = findClock(text).text;
    const all = this.#bySignature.get(asked.signature) ?? (await this.#load('signature', asked.signature));
    this.#bySignature.set(asked.signature, all);
    if (!record.turn) return bestFit(all, prompt);
    const siblings = all.filter(({ snapshot }) => snapshot === (record.snapshot ?? ''));
    let version = bestFit(siblings, prompt) ?? (await this.#widen(siblings, prompt));
    if (!version) {
      version = await this.#create(record, asked, prompt, siblings);
      all.unshift(version);
    }
    if (asked.anchor === 'opening' || asked.anchor === 'message') version.quiet += 1;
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

  async #load(column: 'signature' | 'scope', value: string): Promise<Version[]> {
    const query = this.#store.selectFrom('versions').selectAll().where(column, '=', value).orderBy('seen_at', 'desc');
    return (await (column === 'scope' ? query.limit(MOST_COMPARED) : query).execute()).map(parsed);
  }

  async #widen(siblings: Version[], prompt: string): Promise<Version | undefined> {
    for (const version of siblings
      .filter(({ quiet }) => quiet < SETTINGS.templateSettlesAfter)
      .slice(0, MOST_COMPARED)) {
      const template = generalise(version.template, prompt);
      if (!template) continue;
      // Its chains read the prompt by the old holes.
      await this.#store
        .updateTable('chains')
        .set((row) => ({
          program: null,
          evidence: null,
          state: 'shadow',
          compiled_cases: 0,
          epoch: row('epoch', '+', 1),
        }))
        .where('version', '=', version.id)
        .execute();
      return Object.assign(version, { template, quiet: 0 });
    }
    return undefined;
  }

  /** The version that a new one descends from: the same agent by name, or else by its prompt or its tools. */
  async #neighbourOf({ scope, agent }: StepRecord, asked: Asked, prompt: string): Promise<Version | undefined> {
    await this.save();
    const others = (await this.#load('scope', scope)).filter((other) => !agent || other.agent === agent);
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
    const neighbour = await this.#neighbourOf(record, asked, prompt);
    const alike = siblings
      .slice(0, MOST_COMPARED)
      .flatMap(({ template }) => [generalise(template, prompt) ?? []])
      .filter(({ length }) => length);
    const shared = alike.find(
      (wider) => alike.filter((other) => other.join('\0') === wider.join('\0')).length >= SIBLINGS,
    );
    const inherited = neighbour && bestFit([neighbour], prompt);
    const id = digest([asked.signature, snapshot, prompt].join('\0'), 10);
    const version: Version = {
      id,
      signature: asked.signature,
      scope,
      agent: record.agent ?? neighbour?.agent ?? `agent-${id.slice(0, 6)}`,
      setup: asked.setup,
      snapshot,
      template: inherited?.template ?? shared ?? [prompt],
      quiet: inherited?.quiet ?? 0,
      neighbour: neighbour?.id ?? null,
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
