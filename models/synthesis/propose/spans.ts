// Proposes spans of text: of the user's messages, the prompt's holes, the last reply and results in prose.

import type { Json } from '../../../runtime/core/json.js';
import type { Scene, Source } from '../../../runtime/core/messages/context.js';
import { type Span, wordAfter, wordBefore } from '../../../runtime/core/operators/span.js';
import { structureOf } from '../../../runtime/core/text/structure.js';
import { numberIn, occurrences, type Passage, tokenize, tokensOf } from '../../../runtime/core/text/tokens.js';
import { type Candidate, formatted } from './candidate.js';

const MOST_OCCURRENCES = 3;

export function proseSources(scene: Scene): Source[] {
  const sources = scene.tools.map((tool) => `result of ${tool}`);
  return sources.filter((source) => scene.passages(source).some((result) => structureOf(result).prose));
}

function sourcesOf(scene: Scene): [Source, number][] {
  const results = proseSources(scene).map((source): [Source, number] => [source, 1.6]);
  const holes = Object.keys(scene.prompt.holes).map((hole): [Source, number] => [`prompt: ${hole}`, 1.8]);
  return [['message', 1.5], ['messages', 1.7], ['prompt', 1.7], ['reply', 2], ...results, ...holes];
}

function placesOf(passage: Passage, value: string | number): [number, number][] {
  const number = typeof value === 'number' ? value : numberIn(value);
  if (number === undefined) return occurrences(passage, String(value));
  return tokensOf(passage).flatMap(({ text }, i): [number, number][] =>
    numberIn(text) === number ? [[i, i + 1]] : [],
  );
}

export function spansFor(scene: Scene, value: string | number): Candidate[] {
  const found: Candidate[] = value === scene.message.text ? [{ expr: { kind: 'input', from: 'text' }, cost: 1 }] : [];
  for (const [source, base] of sourcesOf(scene)) {
    for (const passage of scene.passages(source)) {
      const tokens = tokensOf(passage);
      for (const [first, end] of placesOf(passage, value).slice(0, MOST_OCCURRENCES)) {
        const text = passage.text.slice(tokens[first]?.start, tokens[end - 1]?.end);
        const add = (pattern: Partial<Span>, cost: number): void => {
          found.push(...formatted({ expr: { kind: 'span', source, ...pattern }, cost: base + cost }, text, value));
        };
        for (const [rank, shape] of (end - first === 1 ? (tokens[first]?.shapes ?? []) : []).entries()) {
          add({ shape }, rank / 20);
          add({ shape, before: wordBefore(tokens, first, true) }, 0.4 + rank / 20);
          add({ shape, after: wordAfter(passage, first) }, 0.5 + rank / 20);
        }
        const before = wordBefore(tokens, first, false);
        add({ before, after: wordAfter(passage, end - 1) }, 0.8);
        if (end - first === 1) add({ before }, 0.9);
      }
    }
  }
  return found;
}

/** Every token of one shape, for a list of ids. */
export function allSpansFor(scene: Scene, [first]: Json[]): Candidate[] {
  const shapes = typeof first === 'string' ? (tokenize(first)[0]?.shapes ?? []) : [];
  return sourcesOf(scene).flatMap(([source, cost]) =>
    shapes.map(
      (shape, rank): Candidate => ({ expr: { kind: 'span', source, shape, all: true }, cost: cost + rank / 20 }),
    ),
  );
}
