import { describe, expect, test } from 'vitest';
import type { Applicant } from '../../models/certification/applicant.js';
import { certifiedThreshold, cleanCasesNeeded, thresholdsFor, trialsOf } from '../../models/certification/bound.js';
import type { Point } from '../../models/certification/evidence.js';
import { judge } from '../../models/certification/judge.js';
import { seeded } from '../../models/training/descent.js';
import { policyFor } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';

let made = 0;
function point(more: Partial<Point> = {}): Point {
  made += 1;
  const ids = { seq: made, run: `r${made}`, task: `t${made}`, step: 'a' };
  return { ...ids, weight: 1, tools: ['refund'], confidence: 0.999, agreed: true, ...more };
}

const points = (length: number, more: Partial<Point> = {}) => Array.from({ length }, () => point(more));

describe('in a simulation of 5,000 cases a trial', () => {
  const [CASES, TRIALS, AUDIT_RATE] = [5000, 200, 0.1];
  type Certifier = (seen: Point[], budget: number) => number | undefined;
  const betting: Certifier = (seen, budget) => certifiedThreshold(seen, { budget, level: 0.95 }, SETTINGS);

  /** The exact binomial bound at 95%, which is valid for one look at one threshold. */
  const fixedSample: Certifier = (seen, budget) =>
    thresholdsFor(budget, SETTINGS).findLast((threshold) => {
      const above = seen.filter(({ confidence }) => confidence >= threshold);
      const misses = above.filter(({ agreed }) => !agreed).length;
      let [term, tail] = [(1 - budget) ** above.length, 0];
      for (let k = 0; k <= misses; k += 1) {
        tail += term;
        term *= (((above.length - k) / (k + 1)) * budget) / (1 - budget);
      }
      return tail <= 0.05;
    });

  /**
   * The share of trials in which some look gives a threshold that `counts`. Doubts are spread evenly up to 4 budgets.
   * Once a threshold is given, only audits are seen above it. `audited` cases are such from the start.
   */
  function share(
    certify: Certifier,
    budget: number,
    world: { wrong(doubt: number): number; counts(doubt: number): boolean; audited?: number },
    trials = TRIALS,
  ) {
    const random = seeded(20_011);
    let found = 0;
    for (let trial = 0; trial < trials; trial += 1) {
      const seen: Point[] = [];
      let [threshold, look] = [1, 50];
      for (let index = 0; index < CASES && (threshold === 1 || !world.counts(1 - threshold)); index += 1) {
        const doubt = random() * 4 * budget;
        const served = 1 - doubt >= threshold || random() < (world.audited ?? 0);
        const [drawn, agreed] = [random() < AUDIT_RATE, random() >= world.wrong(doubt)];
        if (!served || drawn) seen.push(point({ confidence: 1 - doubt, agreed, weight: served ? 1 / AUDIT_RATE : 1 }));
        if (index + 1 < Math.min(look, CASES)) continue;
        look *= 1.25;
        threshold = certify(seen, budget) ?? threshold;
      }
      if (threshold < 1 && world.counts(1 - threshold)) found += 1;
    }
    return found / trials;
  }

  test.each([
    [0.05, 0],
    [0.05, 0.5],
    [0.01, 0],
  ])('a wrong rate of 1.05 times a budget of %d is seldom promoted, with a share of %d audited', (budget, audited) => {
    const world = { wrong: () => 1.05 * budget, counts: () => true, audited };
    const rates = { betting: share(betting, budget, world), fixedSample: share(fixedSample, budget, world) };
    console.info({ budget, audited, ...rates });
    expect(rates.betting).toBeLessThanOrEqual(0.05);
    expect(rates.fixedSample).toBeGreaterThan(0.05);
  });

  test('where wrongness grows with doubt, a threshold is found, and seldom one that is too loose', () => {
    // Above a doubt of d the wrong rate is 1.05 d / 2, so a threshold of 0.9 is at 1.05 times the budget.
    const wrong = (doubt: number) => 1.05 * doubt;
    expect(share(betting, 0.05, { wrong, counts: (doubt) => doubt > 0.099 })).toBeLessThanOrEqual(0.05);
    expect(share(betting, 0.05, { wrong, counts: () => true }, 40)).toBeGreaterThan(0.9);
  });
});

describe('the bound', () => {
  test.each([
    [0.05, 59],
    [0.01, 299],
  ])('passes a budget of %d on clean cases, and never on fewer than %d', (budget, least) => {
    const [terms, expectFewMisses] = [false, true].map((expectFewMisses) => ({ budget, level: 0.95, expectFewMisses }));
    const needed = cleanCasesNeeded(terms, SETTINGS);
    expect(certifiedThreshold(points(needed), terms, SETTINGS)).toBeDefined();
    expect(certifiedThreshold(points(needed - 1), terms, SETTINGS)).toBeUndefined();
    expect(cleanCasesNeeded(expectFewMisses, SETTINGS)).toBeLessThan(needed);
    expect(cleanCasesNeeded(expectFewMisses, SETTINGS)).toBeGreaterThanOrEqual(least);
  });

  test("counts a loop's passes in one run as one trial", () => {
    const loop = [...points(3, { run: 'same' }), point({ run: 'same', agreed: false })];
    expect(trialsOf(loop, 0)).toMatchObject([{ weight: 4, missed: 0.25 }]);
    expect(certifiedThreshold(points(500, { run: 'same' }), { budget: 0.05, level: 0.8 }, SETTINGS)).toBeUndefined();
  });

  test('an audit that missed stands for the steps that were not looked at', () => {
    const terms = { budget: 0.05, level: 0.95 };
    expect(certifiedThreshold([...points(150), point({ agreed: false })], terms, SETTINGS)).toBeDefined();
    expect(certifiedThreshold([...points(150), point({ agreed: false, weight: 33 })], terms, SETTINGS)).toBeUndefined();
  });

  test('however clean the pool, a doubt of more than ten budgets is not served', () => {
    expect(certifiedThreshold(points(2000), { budget: 0.01, level: 0.95 }, SETTINGS)).toBe(0.9);
  });
});

describe('a rule', () => {
  const step = (id: string, its: Point[], more: Partial<Applicant> = {}): Applicant => ({
    tools: ['refund'],
    action: id,
    points: its.map((one) => ({ ...one, step: id })),
    ...more,
  });
  const verdicts = (applicants: Applicant[], config = {}) => [
    ...judge(applicants, [], policyFor(config, 'any'), SETTINGS).values(),
  ];
  const veteran = () => step('veteran', points(600));

  test("cannot ride on the others' record as a rare write", () => {
    const [old, rare, proven] = verdicts([veteran(), step('rare', points(19)), step('proven', points(20))]);
    expect([old.state, proven.state]).toEqual(['promoted', 'promoted']);
    expect(rare).toMatchObject({ state: 'shadow', lacks: '1 more agreeing cases of its own' });
  });

  test('needs several tasks, and few misses of its own', () => {
    const shaky = step('shaky', [...points(28), ...points(2, { agreed: false })]);
    const [, lone, missing] = verdicts([veteran(), step('lone', points(40, { task: 'one' })), shaky]);
    expect(lone.lacks).toBe('4 more agreeing tasks');
    expect(missing.lacks).toBe('the model does something else 6.7% of the time');
  });

  test('that misses only where it is unsure is served where it is sure, given a whole record there', () => {
    const unsure = points(3, { agreed: false, confidence: 0.92 });
    const [, enough, few] = verdicts([
      step('veteran', points(3000)),
      ...[20, 19].map((sure) => step(`${sure}`, [...points(sure), ...unsure])),
    ]);
    expect([enough.state, enough.threshold, few.state]).toEqual(['promoted', 0.93, 'shadow']);
  });

  test('takes at most half of its record from the same action elsewhere', () => {
    const twins = [9, 10].map((cases) => step(`twin ${cases}`, points(cases), { action: 'veteran' }));
    expect(verdicts([veteran(), ...twins]).map(({ state }) => state)).toEqual(['promoted', 'shadow', 'promoted']);
  });

  test('has a pool of its own if its tool has a budget', () => {
    const wire = step('wire', points(100), { tools: ['wire'] });
    const [, verdict] = verdicts([veteran(), wire], { tools: { wire: { budget: 0.01 } } });
    expect(verdict.lacks).toMatch(/more agreeing cases in the tool wire pool/);
  });

  test('needs twice the record after each demotion', () => {
    const [before] = verdicts([veteran()]);
    const back = (cases: number) =>
      step('back', points(cases), { before: { ...before, state: 'demoted', demotions: 2 } });
    expect([79, 80].map((cases) => verdicts([veteran(), back(cases)])[1].state)).toEqual(['demoted', 'promoted']);
  });

  test("keeps its certificate when another step's evidence is dropped, until it misses too often", () => {
    const before = { ...verdicts([veteran()])[0], demotions: 0 };
    const left = (its: Point[]) => verdicts([step('left', its, { before })])[0].state;
    expect(left(points(100))).toBe('promoted');
    expect(left([...points(100), ...points(2, { agreed: false })])).toBe('shadow');
    const newcomer = step('newcomer', [...points(25), ...points(5, { agreed: false })]);
    const states = verdicts([step('left', points(100), { before }), newcomer]).map(({ state }) => state);
    expect(states).toEqual(['promoted', 'shadow']);
  });
});
