// How each reader of text fares on the repetitive input that makes a careless one quadratic.
import { findClock } from '../../dist/runtime/core/text/clock.js';
import { parseStructure } from '../../dist/runtime/core/text/structure.js';
import { fill } from '../../dist/runtime/core/text/template.js';
import { occurrences, tokenize } from '../../dist/runtime/core/text/tokens.js';
import { race, show } from './kit.mjs';

const UNITS = [
  ' ',
  ', ',
  'a',
  '1',
  'a-',
  'a ',
  '1,',
  "'",
  '\\',
  '[',
  '(1,',
  'a(',
  '<a.',
  '- ',
  '- a\n',
  'a:\n ',
  'a: b\n',
  'now ',
  'now 1:11 ',
  '\n',
];
const READERS = {
  'a result': (text) => [parseStructure(`{${text}`), parseStructure(`a(${text}`), parseStructure(`a:\n ${text}`)],
  tokens: tokenize,
  'the clock': findClock,
  'a template': (text) => fill(['', `${text.slice(0, text.length / 2)}!`, ''], text),
  'a value in a text': (text) => occurrences({ text }, text.slice(0, text.length / 2)),
};
/** Shorter times are mostly noise. */
const LEAST_MS = 0.5;

export async function parsers() {
  for (const [name, read] of Object.entries(READERS)) {
    const times = [];
    for (const unit of UNITS) {
      const texts = [200_000, 20_000].map((length) => unit.repeat(length / unit.length));
      times.push(await race(3, () => {}, ...texts.map((text) => () => read(text))));
    }
    const growth = ([long, short]) => long / Math.max(short, LEAST_MS);
    const [long, short] = times.sort((a, b) => growth(b) - growth(a))[0];
    // Linear is 10, and quadratic 100.
    show(`Reading ${name}: 200,000 characters against 20,000, at worst`, long, Math.max(short, LEAST_MS), 'ms', 30);
  }
}
