// Programs of the chain format's versions 1 and 2, as they are read today.
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { programSchema } from '../../runtime/core/chain/chain-file.js';
import { predict } from '../../runtime/core/guard/predict.js';
import { pack } from '../../runtime/core/inference/packed.js';
import { EvaluationContext, promptInput } from '../../runtime/core/messages/context.js';
import { readChat } from '../../runtime/protocols/chat.js';

const mentions = (word: string) => ({ kind: 'mentions', source: 'message', word });
const rule = (text: string, more = {}) => ({
  action: { kind: 'reply', text: { kind: 'const', value: text } },
  support: { channels: {}, ranges: {}, after: [] },
  ...more,
});
const written = (root, steps, classifiers = {}, more = {}) => ({
  root,
  steps,
  models: { classifiers, taggers: {} },
  ...more,
});
/** Each of the two features is a sure sign of one label. */
const classifier = (labels: string[], features: string[]) => ({
  labels,
  counts: [99, 99],
  features,
  weights: pack(Float32Array.of(40, 0, 0, 40)),
});

function answer(program: object, content: string) {
  const { messages } = readChat({ messages: [{ role: 'user', content }] });
  return predict(programSchema.parse(program), new EvaluationContext(promptInput([], { text: '' }), messages));
}

const WORDS = ['red', 'green', 'blue', 'large', 'small'];
const { juror } = fc.letrec((tie) => ({
  juror: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(1, 1, 1, 0.97, 0.8, 0.55, 0),
    fc.tuple(fc.nat(WORDS.length - 1), tie('juror'), tie('juror')),
  ),
}));
const jury = fc.record({
  conditions: fc.constant(WORDS.map(mentions)),
  jurors: fc.array(juror, { minLength: 1, maxLength: 32 }),
  ceiling: fc.constantFrom(1, 0.998, 0.9),
  boldness: fc.constantFrom(1, 1.3, 2.2),
});

test('a forest never scores higher than it did, and hardly lower', () => {
  let served = 0;
  const holds = fc.property(jury, fc.subarray(WORDS), (jury, said) => {
    const voteOf = (tree) => (Array.isArray(tree) ? voteOf(tree[said.includes(WORDS[tree[0]]) ? 1 : 2]) : tree);
    const vote = jury.jurors.reduce((sum, tree) => sum + voteOf(tree), 0) / jury.jurors.length;
    const before = jury.ceiling / (1 + (Math.max(0, 1 - vote) / vote) ** jury.boldness);
    const { confidence = 0 } = answer(written({ kind: 'vote' }, { a: rule('A', { jury }) }), `a ${said.join(' ')}`);
    expect(confidence).toBeLessThan(Math.max(before, 0.4) + 1e-4);
    if (before < 0.5) return;
    served += 1;
    expect(confidence).toBeGreaterThan(before - 0.025);
  });
  fc.assert(holds, { seed: 1, numRuns: 300 });
  expect(served).toBeGreaterThan(200);
});

test('a classifier goes on reading its words and its clues', () => {
  const chooser = { 'step 1': classifier(['a', 'b'], ['refund', 'clue: 0']) };
  const steps = { a: rule('A'), b: rule('B') };
  const program = written({ kind: 'class', model: 'step 1' }, steps, chooser, { clues: [mentions('late')] });
  expect(answer(program, 'refund')).toMatchObject({ rule: 'a', confidence: expect.closeTo(0.995, 3) });
  expect(answer(program, 'late')).toMatchObject({ rule: 'b', confidence: expect.closeTo(0.995, 3) });
});

test('each leaf of version 1 keeps its own classifier, or the forests', () => {
  const either = (word, yes, no) => ({ kind: 'if', condition: mentions(word), yes, no });
  const byClass = (model) => ({ kind: 'class', model });
  const sure = { conditions: [], jurors: [0.96], ceiling: 1, boldness: 1 };
  const program = written(
    either('red', byClass('step 1'), either('green', byClass('step 2'), { kind: 'vote' })),
    { a: rule('A'), b: rule('B'), c: rule('C', { jury: sure }) },
    { 'step 1': classifier(['a', 'b'], ['large', 'small']), 'step 2': classifier(['a', 'b'], ['small', 'large']) },
  );
  expect(['red large', 'green large', 'green small', 'large'].map((text) => answer(program, text))).toMatchObject([
    { rule: 'a', confidence: expect.closeTo(0.995, 3) },
    { rule: 'b', confidence: expect.closeTo(0.995, 3) },
    { rule: 'a', confidence: expect.closeTo(0.995, 3) },
    { rule: 'c', confidence: expect.closeTo(0.96, 3) },
  ]);
});

test.each([0.3, 0.7, 1.5, 4])('a correction of %d gives nearly the scores that it gave', (correction) => {
  for (const confidence of [0.9, 0.97, 0.99, 0.999]) {
    const program = written({ kind: 'step', step: 'a', confidence }, { a: rule('A', { correction }) });
    const loss = confidence ** correction - answer(program, 'hello').confidence;
    expect(loss).toBeGreaterThan(-0.001);
    expect(loss).toBeLessThan(0.02);
  }
});

test('a rule that allows new words keeps the doubt that they added', () => {
  const support = { channels: { 'message: words': { known: ['hello'], tolerance: 1 } }, ranges: {}, after: [] };
  const program = written({ kind: 'step', step: 'a', confidence: 0.98 }, { a: rule('A', { support, correction: 1 }) });
  expect(answer(program, 'hello there').confidence).toBeCloseTo(0.97, 2);
});

test('a converted program is written as version 3, and is then read back unchanged', () => {
  const [forest] = fc.sample(jury, { seed: 2, numRuns: 1 });
  const program = programSchema.parse(written({ kind: 'vote' }, { a: rule('A', { jury: forest, correction: 2 }) }));
  const text = JSON.stringify(programSchema.encode(program));
  expect(text).not.toMatch(/jury|vote|correction/);
  expect(JSON.stringify(programSchema.encode(programSchema.parse(JSON.parse(text))))).toBe(text);
});

test('a fault in an old part is named by its key', () => {
  const broken = { conditions: [], jurors: [[0, 1]], ceiling: 1, boldness: 1 };
  const { error } = programSchema.safeParse(written({ kind: 'vote' }, { a: rule('A', { jury: broken }) }));
  expect(error.issues.map(({ path }) => path.join('.'))).toEqual(['steps.a.jury.jurors.0']);
});
