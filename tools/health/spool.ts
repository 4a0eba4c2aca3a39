// Looks at what waits in the spool, without taking it in.

import { join } from 'node:path';
import { bytesAfter, segmentsIn } from '../../daemon/ingest/segments.js';
import type { Home } from '../../runtime/shim/home.js';

/** None if the spool cannot be listed, so that `doctor` lives to say what is wrong with the home. */
export function spoolFiles(home: Home): string[] {
  try {
    return segmentsIn(home.spool);
  } catch {
    return [];
  }
}

/** The whole lines of one type that wait in the spool. They are found without parsing, since there may be many. */
export function* spooledLines(home: Home, offsets: Map<string, number> | undefined, type: string): Generator<Buffer> {
  const mark = Buffer.from(`{"type":"${type}"`);
  for (const name of spoolFiles(home)) {
    let bytes: Buffer;
    try {
      bytes = bytesAfter(join(home.spool, name), offsets?.get(name) ?? 0);
    } catch {
      // The daemon deletes a file once it has taken it in.
      continue;
    }
    for (let start = 0, end = bytes.indexOf(10); end >= 0; start = end + 1, end = bytes.indexOf(10, start)) {
      if (mark.equals(bytes.subarray(start, start + mark.length))) yield bytes.subarray(start, end);
    }
  }
}
