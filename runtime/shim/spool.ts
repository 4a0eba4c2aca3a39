// Appends records to this shim's own spool file. Nothing here throws: what cannot be written is counted as dropped.

import { randomBytes } from 'node:crypto';
import { appendFileSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Environment } from '../core/environment.js';
import type { Trace } from '../core/guard/trace.js';
import { Recent } from '../core/memo.js';
import type { Settings } from '../core/settings.js';
import { type Home, prepareHome } from './home.js';
import { type Content, messageRecord, SPOOL_HEADER, type SpoolRecord, type StepRecord, textRecord } from './records.js';

/** What a waiting record counts for, in characters, beside the text of its history. */
const RECORD_WEIGHT = 5000;
/** Room for so many files is kept free under the cap, since shims still have some open. */
const RESERVED_SEGMENTS = 4;

interface Segment {
  file: string;
  bytes: number;
  openedAt: number;
  /** The content that this segment holds. */
  hashes: Set<string>;
}

/** What a step's record names by hash. */
type Held = Pick<Trace, 'texts' | 'history'>;

const linesOf = (lines: object[]): string => lines.map((line) => `${JSON.stringify(line)}\n`).join('');
const sizeOf = (file: string): number => statSync(file, { throwIfNoEntry: false })?.size ?? 0;

const unflushed = new Set<Spool>();
process.on('exit', () => {
  for (const spool of unflushed) spool.close();
});

export class Spool {
  readonly #home: Home;
  readonly #settings: Settings;
  readonly #now: () => number;
  readonly #warn: (problem: string) => void;
  #waiting: [SpoolRecord, Held | undefined][] = [];
  /** Waiting records that may still change. Neither they nor those after them are written. */
  readonly #incomplete = new Set<SpoolRecord>();
  #flushIsOwed = false;
  #weight = 0;
  #segment: Segment | undefined;
  #timer: NodeJS.Timeout | undefined;
  #dropped = 0;
  /** For each conversation: the last message that was written, and when the first was. */
  readonly #written: Recent<{ hash: string; since: number }>;

  constructor(home: Home, { now, settings }: Environment, warn: (problem: string) => void) {
    this.#home = home;
    this.#warn = warn;
    this.#now = now;
    this.#settings = settings;
    this.#written = new Recent(settings.rememberedRuns);
  }

  add(record: SpoolRecord, held?: Held): void {
    this.#waiting.push([record, held && { texts: held.texts, history: held.history }]);
    this.#weight += (held?.history ?? []).reduce((sum, { message }) => sum + message.text.length, RECORD_WEIGHT);
    unflushed.add(this);
    this.#timer ??= setTimeout(() => this.flush(), this.#settings.flushMs).unref();
    if (this.#weight > this.#settings.flushCharacters) this.flush();
  }

  /** Gives the function to call once the record is complete. If the spool is closed first, it is written as it is. */
  addIncomplete(record: SpoolRecord, held?: Held): () => void {
    this.#incomplete.add(record);
    this.add(record, held);
    return () => {
      this.#incomplete.delete(record);
      if (this.#flushIsOwed) this.flush();
    };
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const firstIncomplete = this.#waiting.findIndex(([record]) => this.#incomplete.has(record));
    this.#flushIsOwed = firstIncomplete >= 0;
    const records = this.#waiting.splice(0, this.#flushIsOwed ? firstIncomplete : this.#waiting.length);
    if (!this.#dropped && !this.#flushIsOwed) unflushed.delete(this);
    this.#weight = 0;
    if (!records.length) return;
    try {
      const segment = this.#current();
      const lines: object[] = segment.bytes ? [] : [SPOOL_HEADER];
      if (this.#dropped) lines.push({ type: 'dropped', at: this.#now(), steps: this.#dropped });
      for (const [record, held] of records) {
        for (const content of held && record.type === 'step' ? this.#unwritten(record, held) : []) {
          if (!segment.hashes.has(content.hash)) lines.push(content);
          segment.hashes.add(content.hash);
        }
        lines.push(record);
      }
      const bytes = Buffer.from(linesOf(lines));
      appendFileSync(segment.file, bytes, { mode: 0o600 });
      segment.bytes += bytes.length;
      this.#dropped = 0;
      if (!this.#flushIsOwed) unflushed.delete(this);
    } catch (error) {
      this.#segment = undefined;
      this.#written.clear();
      this.#dropped += records.filter(([{ type }]) => type === 'step').length;
      unflushed.add(this);
      this.#warn(`steps are not being recorded: ${(error as Error).message}`);
    }
  }

  /** If the spool is full, the count of what was dropped still goes into the room that is kept free. */
  close(): void {
    this.#incomplete.clear();
    this.flush();
    unflushed.delete(this);
    if (!this.#dropped) return;
    try {
      const lines = [SPOOL_HEADER, { type: 'dropped', at: this.#now(), steps: this.#dropped }];
      appendFileSync(this.#newFile(this.#settings.spoolBytes), linesOf(lines), { mode: 0o600 });
      this.#dropped = 0;
    } catch {
      // The warning has been given, and there is nowhere to write it down.
    }
  }

  #unwritten({ run, asked, at }: StepRecord, { texts, history }: Held): Content[] {
    const key = `${asked?.signature} ${run}`;
    const last = this.#written.get(key);
    const recent = last && at - last.since < this.#settings.resendHistoryMs;
    const known = recent ? history.findLastIndex(({ hash }) => hash === last.hash) + 1 : 0;
    this.#written.set(key, { hash: asked?.history ?? '', since: last && known ? last.since : at });
    return [...texts.map(textRecord), ...history.slice(known).map(messageRecord)];
  }

  /** A segment is written for a limited time, so that the daemon knows when it may delete it. */
  #current(): Segment {
    const open = this.#segment;
    const usable =
      open && open.bytes < this.#settings.segmentBytes && this.#now() - open.openedAt < this.#settings.segmentMs;
    // If it was deleted or has grown, as `forget` makes it, the store may lack what was written there.
    if (usable && sizeOf(open.file) === open.bytes) return open;
    if (usable) this.#written.clear();
    const file = this.#newFile(this.#settings.spoolBytes - RESERVED_SEGMENTS * this.#settings.segmentBytes);
    this.#segment = { file, bytes: 0, openedAt: this.#now(), hashes: new Set() };
    return this.#segment;
  }

  #newFile(fullAt: number): string {
    prepareHome(this.#home);
    const folder = this.#home.spool;
    const size = readdirSync(folder).reduce((sum, name) => sum + sizeOf(join(folder, name)), 0);
    if (size >= fullAt) throw new Error('the spool is full; run `wellworn daemon start`');
    return join(folder, `${this.#now()}-${randomBytes(6).toString('hex')}.jsonl`);
  }
}
