// The binary framing in which Amazon Bedrock streams. A frame is its length, the length of its headers, a checksum of
// those two, the headers, a JSON payload, and a checksum of it all.
import { crc32 } from 'node:zlib';
import { type Json, parseJson } from '../core/json.js';
import type { WireResponse } from './protocol.js';

export const EVENT_STREAM = 'application/vnd.amazon.eventstream';

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const STRING_HEADER = 7;

function uint32(value: number): Buffer {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

const withChecksum = (bytes: Buffer): Buffer => Buffer.concat([bytes, uint32(crc32(bytes))]);

/** The names and values here are short and in ASCII. */
function header(name: string, value: string): Buffer {
  return Buffer.from([name.length, ...Buffer.from(name), STRING_HEADER, 0, value.length, ...Buffer.from(value)]);
}

function frame(type: string, event: object): Buffer {
  const headers = Buffer.concat([
    header(':event-type', type),
    header(':content-type', 'application/json'),
    header(':message-type', 'event'),
  ]);
  const payload = Buffer.from(JSON.stringify(event));
  const length = PRELUDE_BYTES + headers.length + payload.length + CHECKSUM_BYTES;
  const prelude = withChecksum(Buffer.concat([uint32(length), uint32(headers.length)]));
  return withChecksum(Buffer.concat([prelude, headers, payload]));
}

export function framed(id: string, events: [type: string, event: object][]): WireResponse {
  return { id, type: EVENT_STREAM, body: Buffer.concat(events.map(([type, event]) => frame(type, event))) };
}

/** Each payload shows by its fields what event it is, so the headers are not read. Throws if a frame is cut short. */
export function payloadsIn(stream: Buffer): Json[] {
  const payloads: Json[] = [];
  for (let start = 0; start < stream.length; ) {
    const end = start + stream.readUInt32BE(start);
    const from = start + PRELUDE_BYTES + stream.readUInt32BE(start + 4);
    if (from + CHECKSUM_BYTES > end || end > stream.length) throw new Error('a frame is cut short');
    payloads.push(parseJson(stream.toString('utf8', from, end - CHECKSUM_BYTES)) ?? null);
    start = end;
  }
  return payloads;
}
