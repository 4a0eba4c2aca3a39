// Reads what shims have added to the spool's files.
import {
  appendFileSync,
  closeSync,
  existsSync,
  fstatSync,
  openSync,
  readdirSync,
  readSync,
  writeFileSync,
} from 'node:fs';
import { at, parseJson } from '../../runtime/core/json.js';
import { lineStartOf, recordSchema, SPOOL_HEADER, type SpoolRecord } from '../../runtime/shim/records.js';

export interface Reading {
  records: SpoolRecord[];
  unreadable: number;
  /** How many of the unreadable lines were steps. */
  unreadableSteps: number;
  /** Where the next reading starts: after the last whole line. */
  bytes: number;
  /** The line without an end that is left, if any. */
  torn: string;
  /** Whether its shim has said that it will add nothing. */
  ended: boolean;
}

const NEWLINE = 10;

/** The names of the spool's files, the oldest first. */
export function segmentsIn(folder: string): string[] {
  return existsSync(folder)
    ? readdirSync(folder)
        .filter((name) => /^\d+-\w+\.jsonl$/.test(name))
        .sort()
    : [];
}

export function bytesAfter(file: string, from: number): Buffer {
  const descriptor = openSync(file, 'r');
  try {
    const buffer = Buffer.alloc(Math.max(0, fstatSync(descriptor).size - from));
    return buffer.subarray(0, readSync(descriptor, buffer, 0, buffer.length, from));
  } finally {
    closeSync(descriptor);
  }
}

/** A step is written together with its content and after it. So a file that breaks off in either has lost a step. */
export function tornLineLosesStep(line: string): boolean {
  const starts = (['step', 'text', 'message'] as const).map(lineStartOf);
  return line !== '' && starts.some((start) => line.startsWith(start) || start.startsWith(line));
}

/** Throws if the file is from a newer release. It is then left as it is, for that release to read. */
export function readSegment(file: string, from: number): Reading {
  const added = bytesAfter(file, from);
  const end = added.lastIndexOf(NEWLINE) + 1;
  const torn = added.toString('utf8', end);
  const reading: Reading = { records: [], unreadable: 0, unreadableSteps: 0, bytes: from + end, torn, ended: false };
  for (const line of added.toString('utf8', 0, end).split('\n')) {
    const value = parseJson(line);
    if (at(value, ['format']) === SPOOL_HEADER.format) {
      if (at(value, ['version']) !== SPOOL_HEADER.version) throw new Error(`${file} was written by a newer release`);
      reading.ended ||= at(value, ['end']) === true;
    } else if (line.trim()) {
      const { data } = recordSchema.safeParse(value);
      if (data) reading.records.push(data);
      else reading.unreadable += 1;
      if (!data && line.startsWith(lineStartOf('step'))) reading.unreadableSteps += 1;
    }
  }
  return reading;
}

/** Blanks what has been read, in place, since a shim may be appending. The line added tells it to start a new file. */
export function blank(file: string, bytes: number): void {
  writeFileSync(file, Buffer.alloc(bytes, ' '), { flag: 'r+' });
  appendFileSync(file, '\n');
}
