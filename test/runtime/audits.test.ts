import { expect, test } from 'vitest';
import { seeded } from '../../models/training/descent.js';
import { Audits } from '../../runtime/core/guard/audits.js';
import { SETTINGS } from '../../runtime/core/settings.js';

const environment = { random: seeded(20_011), settings: SETTINGS };

test('each call is audited with exactly its own rate, wherever it stands', () => {
  const rates = [0.1, 0.45, 0.7, 0, 1, 0.03, 0.5, 0.5, 0.9, 0.2];
  const trials = Array.from({ length: 5000 }, () => {
    const audits = new Audits(environment);
    return rates.map((rate) => audits.draw('step', rate));
  });
  for (const [place, rate] of rates.entries()) {
    const share = trials.filter((drawn) => drawn[place]).length / trials.length;
    expect(Math.abs(share - rate)).toBeLessThanOrEqual(4 * Math.sqrt((rate * (1 - rate)) / trials.length));
  }
});

test('no step goes unchecked for two stretches, and the gaps are not regular', () => {
  const audits = new Audits(environment);
  const calls = Array.from({ length: 5000 }, () => [audits.draw('one', 0.1), audits.draw('other', 0.1)]);
  for (const step of [0, 1]) {
    const places = calls.flatMap((drawn, place) => (drawn[step] ? [place] : []));
    const gaps = places.map((place, index) => place - (places[index - 1] ?? 0));
    expect(Math.max(...gaps)).toBeLessThan(20);
    expect(new Set(gaps).size).toBeGreaterThan(15);
  }
});
