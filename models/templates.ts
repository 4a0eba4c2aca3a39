// Widens a prompt template until it fits one more prompt, and narrows it where nothing varies.

import { diffArrays } from 'diff';
import type { Settings } from '../runtime/core/settings.js';
import { fill, fixedLength, type Template } from '../runtime/core/text/template.js';

const PIECE = /[\p{L}\p{N}]+(?:[-_.@:/+][\p{L}\p{N}]+)*|[\s\S]/gu;
/** Stands for a hole among the pieces, and equals none of a prompt's. */
const HOLE = '';

function isWordy(text: string, { templates }: Settings): boolean {
  return (text.match(/\p{L}+/gu)?.length ?? 0) >= templates.leastWords;
}

function commonRuns(known: string[], seen: string[], settings: Settings): string[] {
  let head = 0;
  let tail = 0;
  const shorter = Math.min(known.length, seen.length);
  while (head < shorter && known[head] === seen[head]) head += 1;
  while (head + tail < shorter && known.at(-1 - tail) === seen.at(-1 - tail)) tail += 1;
  const middle = (pieces: string[]): string[] => pieces.slice(head, pieces.length - tail);
  const changes = diffArrays(middle(known), middle(seen), { maxEditLength: settings.templates.mostEdits }) ?? [];
  const islands = changes.flatMap(({ added, removed, value }) => (added || removed ? [] : [value.join('')]));
  const meant = (text: string): boolean => isWordy(text, settings) || /\n.*\p{L}.*[:>]\s*$/u.test(text);
  return [seen.slice(0, head).join(''), ...islands.filter(meant), seen.slice(seen.length - tail).join('')];
}

/** Gives nothing if the prompt has too little in common with the template to be the same instructions. */
export function generalise(template: Template, prompt: string, settings: Settings): Template | undefined {
  if (fill(template, prompt)) return template;
  const known = template.flatMap((part, index) => [...(index ? [HOLE] : []), ...(part.match(PIECE) ?? [])]);
  const wider = commonRuns(known, prompt.match(PIECE) ?? [], settings);
  const kept = fixedLength(wider);
  const opensAlike = (wider[0]?.length ?? 0) >= settings.templates.leastOpening;
  return (opensAlike || kept >= settings.templates.leastKept * fixedLength(template)) && kept > 0 && fill(wider, prompt)
    ? wider
    : undefined;
}

/** Closes each hole that all the prompts fill with the same sentence. A shorter fill may be one busy user's name. */
export function narrow(template: Template, prompts: string[], settings: Settings): Template {
  const [fills = [], ...others] = prompts.map((prompt) => fill(template, prompt) ?? []);
  const narrower = template.slice(0, 1);
  for (const [hole, after] of template.slice(1).entries()) {
    const text = fills[hole] ?? '';
    const fixed = isWordy(text, settings) && others.every((other) => other[hole] === text);
    narrower.push(fixed ? narrower.pop() + text + after : after);
  }
  return narrower;
}
