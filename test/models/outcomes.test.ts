import { expect, test } from 'vitest';
import { Outcomes } from '../../models/synthesis/outcomes.js';
import { seeded } from '../../models/training/descent.js';

test('each action keeps its own outcome for each request, in whatever order they are asked for', () => {
  const random = seeded(7);
  const pick = (items) => items[Math.floor(random() * items.length)];
  const requests = Array.from({ length: 200 }, (_, number) => ({ number }));
  const outcomes = new Outcomes();
  const computed = [];
  const actions = [2, 3, 7, 200].map((modulus) => {
    const truth = ({ number }) => (number % modulus ? `turn ${number % modulus}` : '');
    const remembered = outcomes.remembering((request) => {
      computed.push(`${modulus} ${request.number}`);
      return truth(request);
    });
    return { truth, remembered };
  });
  for (let asked = 0; asked < 3000; asked += 1) {
    const [{ truth, remembered }, request] = [pick(actions), pick(requests)];
    expect(remembered(request)).toBe(truth(request));
  }
  expect(new Set(computed).size).toBe(computed.length);
});
