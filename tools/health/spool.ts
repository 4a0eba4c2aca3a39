// Looks at what waits in the spool, without taking it in.

import { join } from 'node:path';
import { bytesAfter, segmentsIn, tornLineLosesStep } from '../../daemon/ingest/segments.js';
import { type Home, sizeOf } from '../../runtime/shim/home.js';
import { lineStartOf, type SpoolRecord } from '../../runtime/shim/records.js';

/** None if the spool cannot be listed, so that `doctor` lives to say what is wrong with the home. */
export function spoolFiles(home: Home): string[] {
  try {
    return segmentsIn(home.spool);
  } catch {
    return [];
  }
}

type Offsets = Map<string, number> | undefined;

const NEWLINE = 10;

/** The part of each file that the daemon has not taken in. `size` is the file's, as it was read. */
function* unreadParts(home: Home, offsets: Offsets): Generator<{ path: string; bytes: Buffer; size: number }> {
  for (const name of spoolFiles(home)) {
    const path = join(home.spool, name);
    const from = offsets?.get(name) ?? 0;
    let bytes: Buffer;
    try {
      bytes = bytesAfter(path, from);
    } catch {
      // The daemon deletes a file once it has taken it in.
      continue;
    }
    yield { path, bytes, size: from + bytes.length };
  }
}

/** The whole lines of one type that wait in the spool. They are found without parsing, since there may be many. */
export function* spooledLines(home: Home, offsets: Offsets, type: SpoolRecord['type']): Generator<Buffer> {
  const mark = Buffer.from(lineStartOf(type));
  for (const { bytes } of unreadParts(home, offsets)) {
    for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
      if (mark.equals(bytes.subarray(start, start + mark.length))) yield bytes.subarray(start, end);
    }
  }
}

/** Counts the torn lines at the ends of files. The daemon counts one only when its file has long been quiet. */
export function tornInSpool(home: Home, offsets: Offsets): { lines: number; steps: number } {
  const torn = { lines: 0, steps: 0 };
  for (const { path, bytes, size } of unreadParts(home, offsets)) {
    const line = bytes.toString('utf8', bytes.lastIndexOf(NEWLINE) + 1);
    // If the file has grown since, its shim was only in the middle of a write.
    if (!line || sizeOf(path) !== size) continue;
    torn.lines += 1;
    torn.steps += Number(tornLineLosesStep(line));
  }
  return torn;
}
