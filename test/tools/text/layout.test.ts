import { expect, test } from 'vitest';
import { table } from '../../../tools/text/layout.js';

test('columns line up where characters are wide or have no width', () => {
  expect(
    table([
      ['客服', 1],
      ['cafe\u0301', 20],
      ['desk', 300],
    ]),
  ).toEqual(['客服    1', 'cafe\u0301   20', 'desk  300']);
});
