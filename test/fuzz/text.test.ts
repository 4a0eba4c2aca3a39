import fc from 'fast-check';
import { expect, test } from 'vitest';
import { isFailure } from '../../runtime/core/messages/failure.js';
import { findClock } from '../../runtime/core/text/clock.js';
import { parseStructure, tooDeep } from '../../runtime/core/text/structure.js';
import { fill } from '../../runtime/core/text/template.js';
import { occurrences, tokenize } from '../../runtime/core/text/tokens.js';
import { polluted, RUNS, text } from './kit.js';

test("any tool's result gives a value within the limit on nesting", () => {
  const result = fc
    .tuple(fc.constantFrom('', '{', '[', '- ', 'key:\n  ', '__proto__:\n  '), text)
    .map((parts) => parts.join(''));
  fc.assert(
    fc.property(result, (given) => {
      const { value } = parseStructure(given);
      expect([value === undefined, tooDeep(value), typeof isFailure({ text: given }), polluted()]).toEqual([
        false,
        false,
        'boolean',
        false,
      ]);
    }),
    RUNS,
  );
});

test.each(['{"__proto__": {"polluted": 1}}', "{'__proto__': {'polluted': 1}}", '__proto__:\n  polluted: 1'])(
  '%j is plain data',
  (given) => {
    expect(JSON.stringify(parseStructure(given).value)).toBe('{"__proto__":{"polluted":1}}');
  },
);

test('tokens are the text without its spaces, and each is found where it stands', () => {
  fc.assert(
    fc.property(text, (given) => {
      const tokens = tokenize(given);
      expect(tokens.map(({ start, end }) => given.slice(start, end)).join('')).toBe(given.replace(/\s/g, ''));
      for (const [index, token] of tokens.entries())
        expect(occurrences({ text: given }, token.text)).toContainEqual([index, index + 1]);
    }),
    RUNS,
  );
});

test('a clock is a valid time, and the text around it is kept', () => {
  fc.assert(
    fc.property(text, text, (start, end) => {
      const prompt = `${start} Today ${end}`;
      const { text: marked, clock } = findClock(prompt);
      expect([Number.isNaN(clock?.getTime()), Boolean(fill(marked.split('<clock>'), prompt))]).toEqual([false, true]);
    }),
    RUNS,
  );
});

test('a template and its fills make up the prompt', () => {
  fc.assert(
    fc.property(fc.array(fc.tuple(text, text), { minLength: 1, maxLength: 4 }), text, (parts, last) => {
      const [template, prompt] = [[...parts.map(([fixed]) => fixed), last], parts.flat().join('') + last];
      const fills = fill(template, prompt) ?? [];
      expect(template.map((fixed, index) => fixed + (fills[index] ?? '')).join('')).toBe(prompt);
    }),
    RUNS,
  );
});
