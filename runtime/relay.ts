// Passes the model's response on as it arrives, and reads a copy of it.
import { createParser } from 'eventsource-parser';
import { type Json, parseJson } from './json.js';
import type { Protocol } from './protocols/protocol.js';
import { SETTINGS } from './settings.js';
import type { Answer } from './step.js';

function readAnswer(protocol: Protocol, response: Response, text: string): Answer {
  try {
    if (!response.headers.get('content-type')?.includes('event-stream')) return protocol.answer(JSON.parse(text));
    const events: Json[] = [];
    createParser({ onEvent: ({ data }) => events.push(parseJson(data) ?? null) }).feed(`${text}\n\n`);
    return protocol.gather(events.filter((event) => event !== null));
  } catch {
    return {};
  }
}

/** The same response with more headers, and perhaps another stream for its body. */
export function withHeaders(response: Response, added: Record<string, string>, body = response.body): Response {
  const headers = new Headers(response.headers);
  for (const [name, value] of Object.entries(added)) headers.set(name, value);
  const { status, statusText, url, redirected, type } = response;
  const copy = new Response(body, { status, statusText, headers });
  return Object.defineProperties(copy, { url: { value: url }, redirected: { value: redirected }, type: { value: type } });
}

/** Calls `done` once: before the agent sees the body end, or when the body fails or is given up. */
export function relay(
  protocol: Protocol,
  response: Response,
  headers: Record<string, string>,
  done: (answer: Answer) => void,
): Response {
  if (!(response.body instanceof ReadableStream) || response.status > 599) {
    done({});
    return response;
  }
  let copy: Uint8Array[] | undefined = [];
  let bytes = 0;
  const finish = (): void => {
    const whole = copy && response.ok && bytes <= SETTINGS.maxResponseBytes ? Buffer.concat(copy) : undefined;
    if (copy) done(whole ? readAnswer(protocol, response, whole.toString()) : {});
    copy = undefined;
  };
  const { readable, writable } = new TransformStream<Uint8Array, Uint8Array>(
    {
      transform(chunk, controller) {
        bytes += chunk.length;
        if (bytes <= SETTINGS.maxResponseBytes) copy?.push(chunk.slice());
        controller.enqueue(chunk);
      },
      flush: finish,
    },
    undefined,
    // Some room, so that a step is recorded even if the agent never reads its short body.
    { highWaterMark: 16 },
  );
  response.body.pipeTo(writable).catch(finish);
  return withHeaders(response, headers, readable);
}
