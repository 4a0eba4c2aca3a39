// Estimates what served steps would have cost, from what the model's own steps at the same place did cost.

import type { Sums, Tally } from '../../daemon/store/tables.js';
import { total } from '../../daemon/store/tallies.js';
import type { Config } from '../../runtime/core/config.js';
import { groupBy } from '../../runtime/core/group.js';
import { priceOf, type Tokens } from './prices.js';

export interface Savings {
  calls: number;
  /** The served calls that the tokens are for, and those that the money is for. Both are null if there is none. */
  metered: number;
  priced: number;
  inputTokens: number | null;
  outputTokens: number | null;
  ms: number;
  dollars: number | null;
  /** What `dollars` is already less: live steps read less from the prompt cache after served ones. */
  cachePenalty: number | null;
  prices: { model: string; source: string }[];
  unpricedModels: string[];
}

export function meanTokens({ metered, input, cached, written, output }: Sums): Tokens {
  return { input: input / metered, cached: cached / metered, written: written / metered, output: output / metered };
}

/** The closest likeness that has any: steps with the same answer, in runs that no served step had disturbed. */
function usual(place: Tally, candidates: Tally[]): Sums | undefined {
  const undisturbed = candidates.filter(({ after_served }) => !after_served);
  const alike = (group: Tally[]): Tally[] => group.filter(({ shape }) => shape === place.shape);
  const found = [alike(undisturbed), alike(candidates), undisturbed, candidates].find(({ length }) => length);
  return found && total(found);
}

/** `life` holds the tallies of all time, since a well-served period has few live steps to go by. */
export function savingsOf(tallies: Tally[], life: Tally[], config: Config): Savings {
  const answered = life.filter(({ outcome, shape }) => outcome !== 'served' && shape !== null);
  const byChain = groupBy(answered, ({ chain }) => chain ?? '');
  const sums = { calls: 0, metered: 0, priced: 0, input: 0, output: 0, ms: 0, dollars: 0, penalty: 0 };
  const sources = new Map<string, string>();
  const unpriced = new Set<string>();
  for (const tally of tallies) {
    const peers = byChain.get(tally.chain ?? '-') ?? [];
    const counted = usual(
      tally,
      peers.filter(({ metered }) => metered),
    );
    const mean = counted && meanTokens(counted);
    if (tally.outcome === 'served') {
      const timed = usual(tally, peers);
      sums.calls += tally.steps;
      if (timed) sums.ms += (tally.steps * timed.ms) / timed.steps - tally.ms;
      if (!mean) continue;
      sums.metered += tally.steps;
      sums.input += tally.steps * mean.input;
      sums.output += tally.steps * mean.output;
      const price = priceOf(config, tally, mean);
      if (price) sources.set(tally.model ?? '', price.source);
      else unpriced.add(tally.model ?? 'unnamed');
      sums.priced += price ? tally.steps : 0;
      sums.dollars += tally.steps * (price?.dollars ?? 0);
    } else if (tally.after_served && tally.metered && mean?.input) {
      const paid = meanTokens(tally);
      const scale = paid.input / mean.input;
      const warm = { ...paid, cached: mean.cached * scale, written: mean.written * scale };
      const dollarsFor = (tokens: Tokens): number => priceOf(config, tally, tokens)?.dollars ?? 0;
      sums.penalty += tally.metered * (dollarsFor(paid) - dollarsFor(warm));
    }
  }
  const { calls, metered, priced } = sums;
  const penalty = Math.max(0, sums.penalty);
  return {
    calls,
    metered,
    priced,
    inputTokens: metered ? Math.round(sums.input) : null,
    outputTokens: metered ? Math.round(sums.output) : null,
    ms: Math.round(sums.ms),
    dollars: priced ? sums.dollars - penalty : null,
    cachePenalty: priced ? penalty : null,
    prices: [...sources].map(([model, source]) => ({ model, source })),
    unpricedModels: [...unpriced],
  };
}
