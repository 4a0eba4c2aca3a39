// What the shim needs from a wire format.
import type { Json, JsonObject } from '../core/json.js';
import type { Turn } from '../core/messages/message.js';
import type { Answer, StepRequest } from '../core/messages/request.js';

export interface WireRequest {
  url: URL;
  headers: Headers;
  body: JsonObject;
}

export interface WireResponse {
  id: string;
  type: string;
  body: string | Uint8Array;
}

export interface Protocol {
  name: string;
  /** Whether a POST like this is a model call. */
  matches(url: URL, headers: Headers): boolean;
  /** Throws if the request is malformed. */
  read(request: WireRequest): StepRequest;
  /** A response as the provider would give it, streamed if that was asked for. `stepId` is fresh. */
  serve(request: WireRequest, turn: Turn, stepId: string, model: string, now: number): WireResponse;
  /** Reads a whole response. Throws if it is malformed. */
  answer(body: Json): Answer;
  /** Reads the data of a streamed response's events. Throws if they are malformed. */
  gather(events: Json[]): Answer;
  /** The body to forward, if it must differ from `text`, the one that came. */
  forwarded?(body: JsonObject, text: string): string | undefined;
  /** The stored response that a request to another endpoint names. */
  named?(url: URL, text: () => Promise<string>): Promise<string | undefined>;
}
