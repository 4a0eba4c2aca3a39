// The wording of the figures that several commands and the report show.

import { REASONS } from '../../runtime/core/guard/table.js';
import { own } from '../../runtime/core/json.js';
import { table } from '../text/layout.js';
import { count, duration, figure, money, percent } from '../text/numbers.js';
import type { Savings } from './savings.js';
import type { Figures } from './stats.js';

export function describeSavings(saved: Savings): string[][] {
  const { calls, metered, priced, inputTokens, outputTokens, ms, dollars, prices, unpricedModels } = saved;
  const covering = (covered: number): string => `for ${figure(covered)} of ${count(calls, 'served call')}`;
  const sources = [...new Set(prices.map(({ source }) => (source === 'config' ? 'config.json' : source)))];
  const unpriced = unpricedModels.length
    ? `no price is known for ${unpricedModels.join(', ')}; add "prices" to config.json`
    : '';
  const known =
    dollars === null
      ? ''
      : `${money(dollars)} net of prompt caching, ${covering(priced)}, at the prices of ${sources.join(', ')}`;
  const unmetered = 'unknown: the responses gave no token counts';
  return [
    [
      'tokens',
      metered ? `${figure(inputTokens ?? 0)} in and ${figure(outputTokens ?? 0)} out, ${covering(metered)}` : unmetered,
    ],
    ['time', `${duration(ms)} of waiting for the model`],
    ['money', [known, unpriced].filter(Boolean).join('; ') || unmetered],
  ];
}

export function describeAgreement({ agreement }: Figures): string[][] {
  return agreement.map(({ kind, compared, agreed, wrongAtMost, confidence, budget }) => [
    kind,
    `${figure(agreed)} of ${figure(compared)} (${percent(agreed / compared)})`,
    `${percent(wrongAtMost)} at ${percent(confidence)} confidence`,
    percent(budget),
    wrongAtMost <= budget
      ? 'within it'
      : 1 - agreed / compared > budget
        ? 'more misses than that so far'
        : 'too few audits to show it',
  ]);
}

export function describeDryRun({ dryRun: { steps: held, compared, agreed }, steps }: Figures): string[] {
  if (!held) return [];
  const right = compared
    ? `, and been right in ${figure(agreed)} of ${figure(compared)} (${percent(agreed / compared)})`
    : '';
  return [
    `Dry run: but for the mode shadow, chains would have served ${figure(held)} of ${count(steps, 'call')} (${percent(held / steps)})${right}.`,
  ];
}

export function describeReasons(title: string, reasons: Record<string, number>, live: number): string[] {
  const rows = Object.entries(reasons).map(([reason, steps]) => [reason, steps, own(REASONS, reason)?.meaning ?? '']);
  if (!rows.length) return [];
  const sum = Object.values(reasons).reduce((a, b) => a + b);
  return [`${title}: ${figure(sum)} of ${count(live, 'live step')}`, ...table(rows, '  ')];
}
