// The figures with which the demo closes.

import { sumBy } from '../../runtime/core/group.js';
import { table } from '../text/layout.js';
import { count, figure, money, percent } from '../text/numbers.js';
import { PRICES } from './model.js';

/** What one run asked of the model. */
export interface Spending {
  calls: number;
  dollars: number;
}

export interface Totals {
  /** The runs before anything was served, those of the phase in which all was, and the whole demo's. */
  cold: Spending[];
  warm: Spending[];
  all: Spending[];
  served: number;
  wrong: number;
}

const RUNS_PRICED = 1000;

const mean = (runs: Spending[], key: keyof Spending): number => sumBy(runs, (run) => run[key]) / runs.length;

export function describeTotals({ cold, warm, all, served, wrong }: Totals): string[] {
  const row = (name: string, runs: Spending[]): string[] => [
    name,
    mean(runs, 'calls').toFixed(1),
    money(RUNS_PRICED * mean(runs, 'dollars')),
    runs === cold ? '' : percent(1 - mean(runs, 'dollars') / mean(cold, 'dollars')),
  ];
  const rows = [
    ['', 'MODEL CALLS A RUN', `BILL FOR ${figure(RUNS_PRICED)} RUNS`, 'SAVED'],
    row('The model alone', cold),
    row('Once warm (phase 3)', warm),
    row(`All ${count(all.length, 'run')}, with warm-up and drift`, all),
  ];
  const when = wrong ? `, all of them after the model changed` : '';
  return [
    `What it saved, at example prices of ${money(PRICES.input)} for a million tokens in and ${money(PRICES.output)} out:`,
    ...table(rows, '   '),
    `   Wrong: ${figure(wrong)} of ${count(served, 'served step')} (${percent(wrong / served)})${when}.`,
    '   The script answers at once. With a real model, each call that is saved is also a wait that is saved.',
  ];
}
