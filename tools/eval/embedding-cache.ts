// Keeps embeddings on disk from one replay to the next. A file has a line for each text: its hash, and its vector.

import { appendFileSync, chmodSync, createReadStream, existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Embedder, EmbedderStatus } from '../../models/embedder/embedder.js';
import { READING } from '../../runtime/core/settings.js';
import { decodeVector, encodeVector } from '../../runtime/shim/link.js';
import { nativeDigest } from '../../runtime/shim/system.js';

/** A model is known by its vector for this text, since a name or a folder can come to stand for another model. */
const PROBE = 'Which model is this?';
const HASH_LENGTH = 32;
const ENCODED_LENGTH = encodeVector(new Float32Array(READING.embeddingSize)).length;
const LINE = new RegExp(`^[\\da-f]{${HASH_LENGTH}} [\\w+/=]{${ENCODED_LENGTH}}$`);

type Source = Pick<Embedder, 'embed' | 'model' | 'status' | 'pid'>;

export class CachingEmbedder implements Source {
  readonly model: string | undefined;
  readonly #source: Source;
  readonly #folder: string;
  /** Encoded vectors, by the hash of their text. */
  readonly #known = new Map<string, string>();
  readonly #added: string[] = [];
  #file: string | undefined;
  #loading: Promise<void> | undefined;

  constructor(source: Source, folder: string) {
    this.model = source.model;
    this.#source = source;
    this.#folder = folder;
  }

  get status(): EmbedderStatus {
    return this.#source.status;
  }

  get pid(): number | undefined {
    return this.#source.pid;
  }

  async embed(text: string, urgent?: boolean, withinMs?: number): Promise<Float32Array | undefined> {
    this.#loading ??= this.#load();
    await this.#loading;
    const hash = nativeDigest(text, HASH_LENGTH);
    const known = this.#known.get(hash);
    if (known) return decodeVector(known);
    const vector = await this.#source.embed(text, urgent, withinMs);
    if (vector && !this.#known.has(hash)) {
      this.#known.set(hash, encodeVector(vector));
      this.#added.push(hash);
    }
    return vector;
  }

  /** Only appends, so that replays can share a folder. */
  save(): void {
    if (!this.#file || !this.#added.length) return;
    if (existsSync(this.#file)) chmodSync(this.#file, 0o600);
    // A line's break comes before it, so that it never continues one that was cut short.
    for (const hash of this.#added.splice(0))
      appendFileSync(this.#file, `\n${hash} ${this.#known.get(hash)}`, { mode: 0o600 });
  }

  async #load(): Promise<void> {
    const probe = await this.#source.embed(PROBE);
    if (!probe) return;
    this.#file = join(this.#folder, `embeddings-${nativeDigest(encodeVector(probe))}.txt`);
    if (!existsSync(this.#file)) return;
    for await (const line of createInterface({ input: createReadStream(this.#file), crlfDelay: Infinity })) {
      if (LINE.test(line)) this.#known.set(line.slice(0, HASH_LENGTH), line.slice(HASH_LENGTH + 1));
    }
  }
}
