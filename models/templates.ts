// Widens a prompt template until it fits one more prompt, and narrows it where nothing varies.

import { diffArrays } from 'diff';
import type { Settings } from '../runtime/core/settings.js';
import { fill, fixedLength, type Template } from '../runtime/core/text/template.js';

const PIECE = /[\p{L}\p{N}]+(?:[-_.@:/+][\p{L}\p{N}]+)*|[\s\S]/gu;
const SENTENCE = /[^\n.。]*[\n.。]|[^\n.。]+/g;
/** Stands for a hole among the pieces, and equals none of a prompt's. */
const HOLE = '';

function isWordy(text: string, { templates }: Settings): boolean {
  return (text.match(/\p{L}+/gu)?.length ?? 0) >= templates.leastWords;
}

/** Looks for snippets of a long text in the other, because comparing unrelated texts word by word is slow. */
function mayBeAlike(text: string, other: string, { templates }: Settings): boolean {
  if (text.length < templates.leastDocument) return true;
  const { count, characters, least } = templates.samples;
  const starts = Array.from({ length: count }, (_, index) => Math.floor((index * (text.length - characters)) / count));
  return starts.filter((start) => other.includes(text.slice(start, start + characters))).length >= least;
}

/** The runs of whole sentences that both have, in order. The first and the last are empty unless both start or end so. */
function commonSentences(template: Template, prompt: string, settings: Settings): Template {
  const known = template.flatMap((part, index) => [...(index ? [HOLE] : []), ...(part.match(SENTENCE) ?? [])]);
  const isKnown = new Set(known);
  const runs = [''];
  let position = 0;
  let inRun = true;
  for (const sentence of prompt.match(SENTENCE) ?? []) {
    if (inRun && known[position] === sentence) {
      runs.push(runs.pop() + sentence);
      position += 1;
      continue;
    }
    const found = isKnown.has(sentence) && isWordy(sentence, settings) ? known.indexOf(sentence, position) : -1;
    inRun = found >= 0;
    if (!inRun) continue;
    runs.push(sentence);
    position = found + 1;
  }
  return inRun && position === known.length ? runs : [...runs, ''];
}

/** The text that two lists of pieces share. Those that differ too much are compared by whole sentences only. */
function islandsIn(known: string[], seen: string[], settings: Settings): string[] {
  const { mostEdits } = settings.templates;
  const comparable =
    Math.abs(known.length - seen.length) <= mostEdits && mayBeAlike(known.join(''), seen.join(''), settings);
  const changes = comparable ? diffArrays(known, seen, { maxEditLength: mostEdits }) : undefined;
  if (changes) return changes.flatMap(({ added, removed, value }) => (added || removed ? [] : [value.join('')]));
  const parts = [''];
  for (const piece of known) parts.push(piece === HOLE ? '' : parts.pop() + piece);
  return commonSentences(parts, seen.join(''), settings);
}

function commonRuns(known: string[], seen: string[], settings: Settings): string[] {
  let head = 0;
  let tail = 0;
  const shorter = Math.min(known.length, seen.length);
  while (head < shorter && known[head] === seen[head]) head += 1;
  while (head + tail < shorter && known.at(-1 - tail) === seen.at(-1 - tail)) tail += 1;
  const middle = (pieces: string[]): string[] => pieces.slice(head, pieces.length - tail);
  const islands = islandsIn(middle(known), middle(seen), settings);
  const meant = (text: string): boolean => isWordy(text, settings) || /\n.*\p{L}.*[:>]\s*$/u.test(text);
  return [seen.slice(0, head).join(''), ...islands.filter(meant), seen.slice(seen.length - tail).join('')];
}

/** Finds the instructions in a prompt that is mostly documents. Gives nothing if it has no such part, or none is left. */
export function aroundDocuments(template: Template, prompt: string, settings: Settings): Template | undefined {
  const { leastDocument, leastOpening } = settings.templates;
  if (prompt.length < leastDocument) return undefined;
  const wider = commonSentences(template, prompt, settings);
  const kept = fixedLength(wider);
  return kept >= leastOpening && prompt.length - kept >= leastDocument && fill(wider, prompt) ? wider : undefined;
}

/** Gives nothing if the prompt has too little in common with the template to be the same instructions. */
export function generalise(template: Template, prompt: string, settings: Settings): Template | undefined {
  if (fill(template, prompt)) return template;
  const fixed = template.join('');
  const opening = fixed.slice(0, settings.templates.leastOpening);
  if (!prompt.startsWith(opening) && !mayBeAlike(fixed, prompt, settings)) return undefined;
  const known = template.flatMap((part, index) => [...(index ? [HOLE] : []), ...(part.match(PIECE) ?? [])]);
  const wider = commonRuns(known, prompt.match(PIECE) ?? [], settings);
  const kept = fixedLength(wider);
  const opensAlike = (wider[0]?.length ?? 0) >= settings.templates.leastOpening;
  return (opensAlike || kept >= settings.templates.leastKept * fixedLength(template)) && kept > 0 && fill(wider, prompt)
    ? wider
    : undefined;
}

/** Closes each hole that all the prompts fill alike. However short its text is, it may be a limit that was edited. */
export function narrow(template: Template, prompts: string[]): Template {
  const [fills = [], ...others] = prompts.map((prompt) => fill(template, prompt) ?? []);
  const narrower = template.slice(0, 1);
  for (const [hole, after] of template.slice(1).entries()) {
    const text = fills[hole] ?? '';
    const fixed = others.every((other) => other[hole] === text);
    narrower.push(fixed ? narrower.pop() + text + after : after);
  }
  return narrower;
}
