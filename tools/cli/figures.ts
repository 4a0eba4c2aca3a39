// The figures that several commands show, and their wording.

import type { Selection } from '../../daemon/store/tallies.js';
import { REASONS } from '../../runtime/core/guard/table.js';
import { own } from '../../runtime/core/json.js';
import type { Home } from '../../runtime/shim/home.js';
import type { Savings } from '../ledger/savings.js';
import { type Counted, type Figures, figuresOf } from '../ledger/stats.js';
import { count, duration, figure, money, percent } from '../wording.js';
import { configOf, type Health, healthOf, type StoredHealth } from './health.js';
import { table } from './terminal.js';

export interface Stats extends Figures, Health {
  period: { from: number | null; to: number | null };
}

export async function statsOf(
  home: Home,
  selection: Selection,
  counted: Counted,
  stored?: StoredHealth,
): Promise<Stats> {
  const period = { from: selection.from ?? null, to: selection.to ?? null };
  return { period, ...figuresOf(counted, configOf(home).config), ...(await healthOf(home, stored)) };
}

export function describeSavings(saved: Savings): string[][] {
  const { calls, metered, priced, inputTokens, outputTokens, ms, dollars, prices, unpricedModels } = saved;
  const covering = (some: number): string => `for ${figure(some)} of ${count(calls, 'served call')}`;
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
