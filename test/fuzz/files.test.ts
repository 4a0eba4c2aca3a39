import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { chainSchema } from '../../runtime/core/chain/chain-file.js';
import { predict } from '../../runtime/core/guard/predict.js';
import { recordSchema } from '../../runtime/shim/records.js';
import { recordsOf } from '../../tools/import/records.js';
import { lintChain } from '../../tools/lint/chain.js';
import { LogError } from '../../tools/logs/lines.js';
import { readLog } from '../../tools/logs/log.js';
import { Skips } from '../../tools/logs/skips.js';
import { REFUND, sceneOf, tempHome, world } from '../runtime/kit.js';
import { renewal } from '../tools/eval/kit.js';
import { genAi, langfuse, olderGenAi, openInference, otlp, pairsOf, spansOf } from '../tools/logs/kit.js';
import { mutated, polluted, RUNS } from './kit.js';

const run = renewal(1);

test.each<[string, unknown[]]>([
  ['runs', [[run]]],
  ['pairs', [pairsOf(run), pairsOf(run).map(({ request, response }) => ({ ...request, response }))]],
  ['flat spans', [genAi, olderGenAi, openInference].map((convention) => spansOf(run, 1, convention))],
  ['OTLP', [[otlp(spansOf(run, 1, genAi))]]],
  ['Langfuse', [[langfuse(run, (input, output) => ({ input, output }))]]],
])('a damaged log of %s gives sound records, or is refused by name', async (_, logs) => {
  const file = join(tempHome().root, 'log.jsonl');
  let steps = 0;
  await fc.assert(
    fc.asyncProperty(mutated(...logs), async (lines) => {
      writeFileSync(file, lines.map((line) => JSON.stringify(line)).join('\n'));
      const runs = await readLog(file, new Skips()).catch((error) =>
        error instanceof LogError ? [] : Promise.reject(error),
      );
      const records = recordsOf(runs, { scope: 's' }, 1).flatMap(({ record, content }) => [record, ...content]);
      steps += runs.length;
      expect(records.filter((record) => !recordSchema.safeParse(JSON.parse(JSON.stringify(record))).success)).toEqual(
        [],
      );
      expect(polluted()).toBe(false);
    }),
    RUNS,
  );
  expect(steps).toBeGreaterThan(0);
});

test('a damaged chain that passes its schema can be linted and run', async () => {
  const { home } = await world({ hot: { ...REFUND, strict: true } });
  let accepted = 0;
  fc.assert(
    fc.property(mutated(JSON.parse(readFileSync(join(home.chains, 'c1.1.json'), 'utf8'))), (damaged) => {
      const { data: chain } = chainSchema.safeParse(damaged);
      if (!chain) return;
      accepted += 1;
      expect(lintChain(chain, [], undefined, {})).toBeInstanceOf(Array);
      const outcome = predict(chain.program, sceneOf(REFUND.request));
      expect(['turn' in outcome !== 'reason' in outcome, polluted()]).toEqual([true, false]);
    }),
    RUNS,
  );
  expect(accepted).toBeGreaterThan(0);
});
