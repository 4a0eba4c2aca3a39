// The first lines of what `wellworn eval` prints: what would be saved, and what would save more.

import { paragraphs } from '../text/layout.js';
import { count, duration, figure, money, percent } from '../text/numbers.js';
import type { Advice } from './advice.js';
import type { Savings } from './costs.js';
import type { Score } from './score.js';

export interface Lead extends Score, Savings {
  runs: number;
  advice: Advice[];
}

const MODELS_SHOWN = 3;

function describeShares({ bill, waiting }: Savings, part: 'overall' | 'lastQuarter'): string {
  const [paid, waited] = [bill[part], waiting[part]];
  const dollars = bill.unit === 'dollars' ? ` (${money(paid.saved)} of ${money(paid.total)})` : '';
  const time = waiting.unit === 'ms' ? ` (${duration(waited.saved)} of ${duration(waited.total)})` : '';
  return `${percent(paid.share)} of the bill${dollars} and ${percent(waited.share)} of the waiting${time}`;
}

/** Says which of the figures the log did not give. */
function describeEstimates({ bill, waiting, overall }: Lead): string[] {
  const some = (steps: number): string => (steps < overall.steps ? ` for ${count(steps, 'call')}` : '');
  const notes: string[] = [];
  if (bill.estimated)
    notes.push(
      `The log has no token counts${some(bill.estimated)}, so they are estimated from the length of the text.`,
    );
  if (bill.unpriced.length) {
    const models = bill.unpriced.slice(0, MODELS_SHOWN).map((model) => `"${model}"`);
    notes.push(
      `The bill is counted in tokens, since ${models.join(', ')} has no price. Give one under "prices" in the config.`,
    );
  }
  if (waiting.unit === 'calls')
    notes.push('The log has no timings, so each call is taken to last as long as any other.');
  else if (waiting.estimated)
    notes.push(`The log has no timings${some(waiting.estimated)}, so they are given the mean.`);
  return notes;
}

function describeAdvice(advice: Advice[]): string[] {
  const lines = advice.flatMap(({ share, text, command }, index) => [
    `  ${index + 1}. Up to ${percent(share)} of the bill. ${text}`,
    `       ${command}`,
  ]);
  return lines.length ? ['What would save most:', ...lines] : [];
}

export function describeLead(lead: Lead): string[] {
  const { saved, steps, served, wrong } = lead.overall;
  const errors = served ? `${figure(wrong)} of ${count(served, 'served step')} would have been wrong.` : '';
  return paragraphs(
    [
      `Wellworn would have saved ${describeShares(lead, 'overall')}, from a cold start.`,
      `In the last quarter of the log: ${describeShares(lead, 'lastQuarter')}.`,
      `It would have saved ${figure(saved)} of ${count(steps, 'model call')} in ${count(lead.runs, 'run')}. ${errors}`.trimEnd(),
      ...describeEstimates(lead),
    ],
    describeAdvice(lead.advice),
  );
}
