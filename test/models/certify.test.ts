import { describe, expect, test } from 'vitest';
import type { Applicant, Verdict } from '../../models/certification/applicant.js';
import { cleanCasesNeeded, eValue, upperBound } from '../../models/certification/bound.js';
import type { Point } from '../../models/certification/evidence.js';
import { judge } from '../../models/certification/judge.js';
import { trialsOf } from '../../models/certification/trials.js';
import { seeded } from '../../models/training/descent.js';
import type { Config } from '../../runtime/core/config.js';
import { policyFor } from '../../runtime/core/policy.js';
import { SETTINGS } from '../../runtime/core/settings.js';

let made = 0;
function point(more: Partial<Point> = {}): Point {
  made += 1;
  const ids = { seq: made, run: `r${made}`, task: `t${made}`, step: 'a' };
  return { ...ids, weight: 1, tools: ['refund'], confidence: 0.999, agreed: true, ...more };
}
const points = (length: number, more: Partial<Point> = {}) => Array.from({ length }, () => point(more));
const rule = (id: string, its: Point[], more: Partial<Applicant> = {}): Applicant => ({
  tools: ['refund'],
  action: id,
  trials: trialsOf(its),
  ...more,
});
const verdicts = (applicants: Applicant[], config: Config = {}) =>
  judge(applicants, policyFor({ serveWrites: true, ...config }, 'any'), SETTINGS);
const states = (applicants: Applicant[], config?: Config) => verdicts(applicants, config).map(({ state }) => state);
const serving = (verdict: Verdict) => ({ before: { ...verdict, demotions: 0 } });
const FIVE_PERCENT = { budget: { write: 0.05 } };

/** Spreads each rule's points evenly over the same stretch of traffic. */
function sideBySide(...lists: Point[][]): Point[][] {
  return lists.map((list) => list.map((one, index) => ({ ...one, seq: (1e6 * index) / list.length })));
}

describe('the test', () => {
  test.each([
    [0.05, 59],
    [0.01, 299],
  ])('passes a budget of %d on clean cases, and never on fewer than %d', (budget, least) => {
    const needed = cleanCasesNeeded({ budget, level: 0.95 }, SETTINGS);
    expect(states([rule('a', points(needed))], { budget: { write: budget } })).toEqual(['promoted']);
    expect(states([rule('a', points(least - 1))], { budget: { write: budget } })).toEqual(['shadow']);
  });

  test('has an e-value whose mean is at most 1 where the wrong rate is the budget, however the trials are spread', () => {
    const random = seeded(20_011);
    const terms = { budget: 0.2, level: 0.5 };
    const draw = (share: number, trials: number, rate: number) => ({
      share,
      trials,
      misses: Array.from({ length: trials }, random).filter((luck) => luck < rate).length,
    });
    const values = Array.from({ length: 4000 }, () =>
      eValue([draw(0.8, 40, 0.24), draw(0.2, 300, 0.04)], terms.budget, terms, SETTINGS),
    );
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    expect(mean).toBeGreaterThan(0.2);
    expect(mean).toBeLessThanOrEqual(1);
  });

  test.each([
    [0.05, 0.8, 0.13],
    [0.05, 0.95, 0.03],
    [0.01, 0.8, 0.14],
    [0.01, 0.95, 0.032],
  ])('at a true rate of %d and a level of %d, ever passes with a chance below %d', (budget, level, most) => {
    // This is worked out exactly, with a look after every trial. `chances` holds the records that have not passed, by misses.
    let chances = [1];
    let passed = 0;
    for (let trials = 1; trials <= 40 / budget; trials += 1) {
      chances = [...chances, 0].map((chance, misses, all) => chance * (1 - budget) + (all[misses - 1] ?? 0) * budget);
      for (const [misses, chance] of chances.entries()) {
        if (!chance) continue;
        if (eValue([{ share: 1, trials, misses }], budget, { budget, level }, SETTINGS) * (1 - level) < 1) break;
        passed += chance;
        chances[misses] = 0;
      }
    }
    expect(passed).toBeGreaterThan(most / 2);
    expect(passed).toBeLessThan(most);
  });

  test('gives a bound that falls with clean trials and rises with misses', () => {
    const bound = (trials: number, misses: number) => upperBound([{ share: 1, trials, misses }], 0.95, SETTINGS);
    expect(bound(1000, 0)).toBeLessThan(0.005);
    expect(bound(100, 0)).toBeLessThan(0.05);
    expect(bound(1000, 30)).toBeGreaterThan(0.039);
    expect(bound(1000, 30)).toBeLessThan(0.06);
  });

  test('however clean the pool, serves no doubt of more than ten budgets', () => {
    expect(verdicts([rule('a', points(2000))])[0].threshold).toBe(0.9);
  });
});

describe('a trial', () => {
  test("is all of a loop's passes in one run", () => {
    const loop = [...points(3, { run: 'same', task: 'same' }), point({ run: 'same', task: 'same', agreed: false })];
    expect(trialsOf(loop)).toMatchObject([{ weight: 4, missed: 0.25 }]);
  });

  test('is a whole burst of one task, and each return of a task among a few that go round', () => {
    const tasks = (taskOf: (index: number) => number) =>
      trialsOf(Array.from({ length: 200 }, (_, index) => point({ task: `${taskOf(index)}` })));
    expect(tasks((index) => Math.floor(index / 20))).toHaveLength(10);
    expect(tasks((index) => index % 10)).toHaveLength(200);
  });
});

describe('a pool', () => {
  test('is not diluted by a tool that is not allowed', () => {
    const refunds = Array.from({ length: 400 }, (_, index) => point({ agreed: index % 40 !== 0 }));
    const [notes, refund] = sideBySide(points(8000), refunds);
    const rules = [rule('note', notes, { tools: ['add_note'] }), rule('refund', refund)];
    expect(states(rules, { tools: { add_note: { serve: false } } })).toEqual(['promoted', 'shadow']);
    expect(states(rules)).toEqual(['promoted', 'promoted']);
  });

  test('weighs an audit by the steps that it stands for', () => {
    const audits = (weight: number) =>
      Array.from({ length: 60 }, (_, index) => point({ weight, agreed: index % 12 !== 0 }));
    const withAudits = (weight: number) => {
      const [live, audited] = sideBySide(points(600, { confidence: 0.96 }), audits(weight));
      return states([rule('live', live), rule('audited', audited)], FIVE_PERCENT);
    };
    expect(withAudits(1)).toEqual(['promoted', 'promoted']);
    expect(withAudits(100)[1]).toBe('shadow');
  });

  test('counts misses by the step where the tasks that miss are repeated', () => {
    const asked = (times: number) =>
      Array.from({ length: 1000 }, (_, index) =>
        index % 60 === 59 ? points(times, { task: `hard ${index}`, agreed: false }) : points(1),
      ).flat();
    expect(states([rule('a', asked(1))], FIVE_PERCENT)).toEqual(['promoted']);
    expect(states([rule('a', asked(4))], FIVE_PERCENT)).toEqual(['shadow']);
  });

  test('leaves out a rule that misses, which holds back no other', () => {
    const noisy = Array.from({ length: 200 }, (_, index) => point({ agreed: index % 3 !== 0 }));
    const [clean, missing] = sideBySide(points(200), noisy);
    const [first, second] = verdicts([rule('clean', clean), rule('noisy', missing)], FIVE_PERCENT);
    expect(first.state).toBe('promoted');
    expect(second.lacks).toBe('the model does something else 34% of the time');
  });

  test("forgives the misses of a chain's first programs", () => {
    expect(states([rule('a', [...points(18, { agreed: false }), ...points(400)])], FIVE_PERCENT)).toEqual(['promoted']);
  });

  test('is its own for a tool that has a budget', () => {
    const wire = rule('wire', points(100), { tools: ['wire'] });
    const [, verdict] = verdicts([rule('a', points(600)), wire], { tools: { wire: { budget: 0.01 } } });
    expect(verdict.lacks).toMatch(/more agreeing cases in the tool wire pool/);
  });
});

describe('a rule', () => {
  const beside = (its: Point[], more: Partial<Applicant> = {}) => {
    const [usual, rare] = sideBySide(points(3000), its);
    const [veteran, verdict] = verdicts([rule('veteran', usual), rule('rare', rare, more)]);
    expect(veteran.state).toBe('promoted');
    return verdict;
  };

  test("cannot ride on the others' record as a rare write", () => {
    expect(beside(points(19))).toMatchObject({ state: 'shadow', lacks: '1 more agreeing cases of its own' });
    expect(beside(points(20)).state).toBe('promoted');
  });

  test('earns its own certificate if it comes when the others have no traffic', () => {
    const old = points(2000);
    const veteran = rule('veteran', old, serving(verdicts([rule('veteran', old)])[0]));
    expect(states([veteran, rule('new', points(20))])).toEqual(['promoted', 'shadow']);
    expect(states([veteran, rule('new', points(490))])).toEqual(['promoted', 'promoted']);
    expect(states([rule('veteran', old), rule('new', points(20))])).toEqual(['promoted', 'shadow']);
  });

  test('needs several tasks, and few misses of its own', () => {
    const few = Array.from({ length: 40 }, (_, index) => point({ task: `${index % 3}` }));
    expect(beside(few).lacks).toBe('2 more agreeing tasks');
    const shaky = [...points(28), ...points(2, { agreed: false })];
    expect(beside(shaky).lacks).toBe('the model does something else 6.7% of the time');
  });

  test('that misses only where it is unsure is served where it is sure, given a whole record there', () => {
    const unsure = () => points(3, { agreed: false, confidence: 0.92 });
    expect(beside([...points(20), ...unsure()])).toMatchObject({ state: 'promoted', threshold: 0.93 });
    expect(beside([...points(19), ...unsure()]).state).toBe('shadow');
  });

  test('takes at most half of its record from the same action elsewhere', () => {
    expect([9, 10].map((cases) => beside(points(cases), { action: 'veteran' }).state)).toEqual(['shadow', 'promoted']);
  });

  test('needs twice the record after each demotion', () => {
    const before = { ...beside(points(20)), state: 'demoted', demotions: 2 } as const;
    expect([79, 80].map((cases) => beside(points(cases), { before }).state)).toEqual(['demoted', 'promoted']);
  });

  test("keeps its certificate when another's evidence is dropped, until it misses too often", () => {
    const held = serving(beside(points(20)));
    expect(states([rule('left', points(100), held)])).toEqual(['promoted']);
    expect(states([rule('left', [...points(100), ...points(2, { agreed: false })], held)])).toEqual(['shadow']);
    const newcomer = rule('newcomer', [...points(25), ...points(5, { agreed: false })]);
    expect(states([rule('left', points(100), held), newcomer])).toEqual(['promoted', 'shadow']);
  });

  test('resumes after an edit of the prompt once it has agreed twice, and not if it has missed', () => {
    const beforeEdit = { verdict: beside(points(20)), trials: trialsOf(points(500)) };
    const stateAfter = (its: Point[]) => states([rule('a', its, { beforeEdit })])[0];
    expect([stateAfter(points(1)), stateAfter(points(2))]).toEqual(['shadow', 'promoted']);
    expect(stateAfter([point({ agreed: false }), ...points(5)])).toBe('shadow');
  });
});
