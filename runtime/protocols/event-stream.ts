// The binary framing in which Amazon Bedrock streams. A frame is its length, the length of its headers, a checksum of
// those two, the headers, a JSON payload, and a checksum of it all.
import crc32 from 'crc-32';
import { type Json, parseJson } from '../core/json.js';
import type { WireResponse } from './protocol.js';

export const EVENT_STREAM = 'application/vnd.amazon.eventstream';

const PRELUDE_BYTES = 12;
const CHECKSUM_BYTES = 4;
const STRING_HEADER = 7;

// Exports run where there is no `Buffer`.
const utf8 = (text: string): Uint8Array => new TextEncoder().encode(text);
const joined = (...parts: Uint8Array[]): Uint8Array<ArrayBuffer> => Uint8Array.from(parts.flatMap((part) => [...part]));

function uint32(value: number): Uint8Array {
  const bytes = new Uint8Array(4);
  new DataView(bytes.buffer).setUint32(0, value);
  return bytes;
}

const withChecksum = (bytes: Uint8Array): Uint8Array => joined(bytes, uint32(crc32.buf(bytes)));

/** The names and values here are short and in ASCII. */
function header(name: string, value: string): Uint8Array {
  return Uint8Array.of(name.length, ...utf8(name), STRING_HEADER, 0, value.length, ...utf8(value));
}

function frame(type: string, event: object): Uint8Array {
  const headers = joined(
    header(':event-type', type),
    header(':content-type', 'application/json'),
    header(':message-type', 'event'),
  );
  const payload = utf8(JSON.stringify(event));
  const length = PRELUDE_BYTES + headers.length + payload.length + CHECKSUM_BYTES;
  const prelude = withChecksum(joined(uint32(length), uint32(headers.length)));
  return withChecksum(joined(prelude, headers, payload));
}

export function framed(id: string, events: [type: string, event: object][]): WireResponse {
  return { id, type: EVENT_STREAM, body: joined(...events.map(([type, event]) => frame(type, event))) };
}

/** Each payload shows by its fields what event it is, so the headers are not read. Throws if a frame is cut short. */
export function payloadsIn(stream: Uint8Array): Json[] {
  const view = new DataView(stream.buffer, stream.byteOffset, stream.byteLength);
  const payloads: Json[] = [];
  for (let start = 0; start < stream.length; ) {
    const end = start + view.getUint32(start);
    const from = start + PRELUDE_BYTES + view.getUint32(start + 4);
    if (from + CHECKSUM_BYTES > end || end > stream.length) throw new Error('a frame is cut short');
    payloads.push(parseJson(new TextDecoder().decode(stream.subarray(from, end - CHECKSUM_BYTES))) ?? null);
    start = end;
  }
  return payloads;
}
