// The share of the bill that was saved: in money if the prices are known, else in tokens, else in calls.

import type { Tally } from '../../daemon/store/tables.js';
import { total } from '../../daemon/store/tallies.js';
import type { Config } from '../../runtime/core/config.js';
import { sumBy } from '../../runtime/core/group.js';
import { priceOf } from './prices.js';
import { meanTokens, type Savings } from './savings.js';

export interface Bill {
  unit: 'dollars' | 'tokens' | 'calls';
  /** What the model's answers did cost, and what they would have cost without Wellworn. */
  paid: number;
  without: number;
  /** Below zero if the prompt cache lost more than the served calls saved. */
  shareSaved: number;
}

/** With token counts for fewer of the model's answers than this, they say too little about the whole bill. */
const LEAST_METERED = 0.9;

function billIn(unit: Bill['unit'], paid: number, saved: number): Bill {
  return { unit, paid, without: paid + saved, shareSaved: saved / (paid + saved || 1) };
}

export function billOf(tallies: Tally[], saved: Savings, config: Config): Bill {
  const sent = tallies.filter(({ outcome }) => outcome !== 'served');
  // A call that failed has no answer, and is not charged for.
  const answered = total(sent.filter(({ shape, metered }) => shape !== null || metered));
  const isMetered = answered.metered >= LEAST_METERED * answered.steps && answered.metered + saved.metered > 0;
  if (!isMetered || (saved.calls && !saved.metered)) return billIn('calls', total(sent).steps, saved.calls);

  // The few answers without a count are taken to have cost what the others did.
  const scale = answered.steps / (answered.metered || 1);
  const prices = sent
    .filter(({ metered }) => metered)
    .map((tally) => ({ calls: tally.metered, each: priceOf(config, tally, meanTokens(tally))?.dollars }));
  const dollars = scale * sumBy(prices, ({ calls, each = 0 }) => calls * each);
  const isPriced = prices.every(({ each }) => each !== undefined) && !saved.unpricedModels.length;
  if (isPriced && (dollars || saved.dollars)) return billIn('dollars', dollars, saved.dollars ?? 0);
  const savedTokens = (saved.inputTokens ?? 0) + (saved.outputTokens ?? 0);
  return billIn('tokens', Math.round(scale * (answered.input + answered.output)), savedTokens);
}
