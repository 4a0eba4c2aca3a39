// The embeddings of one compile.
import type { Case } from '../../models/case.js';
import { embedsClauses, type Program, usesEmbedding } from '../../runtime/core/chain/chain.js';
import { loadEmbeddings } from '../store/content.js';
import type { Store } from '../store/store.js';

/** Puts the embeddings of these texts into the store, as far as they can be had. */
export type EmbedAll = (texts: string[]) => Promise<void>;

export interface EmbedderChoice {
  embeddings: boolean;
  /** The model that the daemon runs, if that is not the default one. */
  embeddingModel?: string;
}

export const holdsVectors = (program: Program): boolean => usesEmbedding(program) || embedsClauses(program);

export class Vectors {
  readonly #store: Store;
  readonly #choice: EmbedderChoice;
  readonly #embedAll: EmbedAll;
  readonly #known = new Map<string, Float32Array>();

  constructor(store: Store, choice: EmbedderChoice, embedAll: EmbedAll) {
    this.#store = store;
    this.#choice = choice;
    this.#embedAll = embedAll;
  }

  get model(): string | undefined {
    return this.#choice.embeddingModel;
  }

  /** Gives the embedding of a text that was obtained before. */
  readonly of = (text: string): Float32Array | undefined => this.#known.get(text);

  /** Whether a program was made with another model, whose vectors cannot be compared with these. */
  areForeignTo(program: Program): boolean {
    return this.#choice.embeddings && holdsVectors(program) && program.embeddingModel !== this.model;
  }

  async obtain(texts: string[]): Promise<void> {
    if (!this.#choice.embeddings) return;
    const missing = await this.#load([...new Set(texts)].filter((text) => !this.#known.has(text)));
    if (!missing.length) return;
    await this.#embedAll(missing);
    await this.#load(missing);
  }

  /** Gives each case the embedding of its message. */
  async giveTo(cases: Case[]): Promise<void> {
    await this.obtain(cases.map(({ context }) => context.message.text));
    for (const { context } of cases) context.vector = this.of(context.message.text);
  }

  /** Gives the texts that the store has no embedding for. */
  async #load(texts: string[]): Promise<string[]> {
    for (const [text, vector] of await loadEmbeddings(this.#store, texts, this.model)) this.#known.set(text, vector);
    return texts.filter((text) => !this.#known.has(text));
  }
}
