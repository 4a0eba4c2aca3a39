// Appends records to this shim's own spool file. Nothing here throws: what cannot be written is counted as dropped.
import { randomBytes } from 'node:crypto';
import { appendFileSync, existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { SETTINGS } from '../settings.js';
import { type Home, prepareHome } from './home.js';
import { type Content, SPOOL_HEADER, type SpoolRecord } from './records.js';

interface Segment {
  file: string;
  bytes: number;
  openedAt: number;
  /** The content that this segment holds. Each segment is whole by itself. */
  hashes: Set<string>;
}

const unflushed = new Set<Spool>();
process.on('exit', () => {
  for (const spool of unflushed) spool.flush();
});

export class Spool {
  readonly #home: Home;
  readonly #warn: (problem: string) => void;
  #waiting: SpoolRecord[] = [];
  #segment: Segment | undefined;
  #timer: NodeJS.Timeout | undefined;
  #dropped = 0;

  constructor(home: Home, warn: (problem: string) => void) {
    this.#home = home;
    this.#warn = warn;
  }

  add(record: SpoolRecord, content: Content[] = []): void {
    this.#waiting.push(...content, record);
    unflushed.add(this);
    this.#timer ??= setTimeout(() => this.flush(), SETTINGS.flushMs).unref();
    if (this.#waiting.length > SETTINGS.flushRecords) this.flush();
  }

  flush(): void {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    unflushed.delete(this);
    const records = this.#waiting;
    this.#waiting = [];
    if (!records.length) return;
    try {
      const segment = this.#current();
      const lines: object[] = segment.bytes ? [] : [SPOOL_HEADER];
      if (this.#dropped) lines.push({ type: 'dropped', at: Date.now(), steps: this.#dropped });
      for (const record of records) {
        if (!('hash' in record) || !segment.hashes.has(record.hash)) lines.push(record);
        if ('hash' in record) segment.hashes.add(record.hash);
      }
      const text = lines.map((line) => `${JSON.stringify(line)}\n`).join('');
      appendFileSync(segment.file, text, { mode: 0o600 });
      segment.bytes += text.length;
      this.#dropped = 0;
    } catch (error) {
      this.#segment = undefined;
      this.#dropped += records.filter(({ type }) => type === 'step').length;
      this.#warn(`steps are not being recorded: ${(error as Error).message}`);
    }
  }

  /** A segment is written for a limited time, so that the daemon knows when it may delete it. */
  #current(): Segment {
    const open = this.#segment;
    const usable = open && open.bytes < SETTINGS.segmentBytes && Date.now() - open.openedAt < SETTINGS.segmentMs;
    if (usable && existsSync(open.file)) return open;
    prepareHome(this.#home);
    const folder = this.#home.spool;
    const sizes = readdirSync(folder).map((name) => statSync(join(folder, name), { throwIfNoEntry: false })?.size ?? 0);
    if (sizes.reduce((sum, size) => sum + size, 0) >= SETTINGS.spoolBytes) {
      throw new Error('the spool is full; run `wellworn daemon start`');
    }
    const file = join(folder, `${Date.now()}-${randomBytes(6).toString('hex')}.jsonl`);
    this.#segment = { file, bytes: 0, openedAt: Date.now(), hashes: new Set() };
    return this.#segment;
  }
}
