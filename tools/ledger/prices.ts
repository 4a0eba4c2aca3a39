// What tokens cost: by the user's own prices, or else by the list prices that ship in @pydantic/genai-prices.
import { calcPrice } from '@pydantic/genai-prices';
import type { Sums, Traits } from '../../daemon/store/tables.js';
import type { Config } from '../../runtime/core/config.js';
import { own } from '../../runtime/core/json.js';

export type Tokens = Pick<Sums, 'input' | 'cached' | 'written' | 'output'>;

export interface Price {
  dollars: number;
  /** `config`, or the provider whose list price it is. */
  source: string;
}

const SNAPSHOT_DATE = /-(\d{4}-\d\d-\d\d|\d{8})$/;

/** Gateways put the maker before a model's name, and write the version of a Claude with a dot. */
function makersName(model: string): string {
  const name = model.slice(model.lastIndexOf('/') + 1);
  return name.startsWith('claude') ? name.replaceAll('.', '-') : name;
}

/** The price of one call. Nothing for a model that neither the config nor the library knows. */
export function priceOf(
  config: Config,
  { model, host }: Pick<Traits, 'model' | 'host'>,
  tokens: Tokens,
): Price | undefined {
  if (!model) return undefined;
  const { cached, written, output } = tokens;
  const fresh = Math.max(0, tokens.input - cached - written);
  const given = own(config.prices, model) ?? own(config.prices, model.replace(SNAPSHOT_DATE, ''));
  if (given) {
    const { input, cacheRead = input, cacheWrite = input } = given;
    const dollars = (fresh * input + cached * cacheRead + written * cacheWrite + output * given.output) / 1e6;
    return { dollars, source: 'config' };
  }
  const usage = {
    input_tokens: Math.round(fresh) + Math.round(cached) + Math.round(written),
    cache_read_tokens: Math.round(cached),
    cache_write_tokens: Math.round(written),
    output_tokens: Math.round(output),
  };
  // Behind a proxy the host says nothing, and the model's maker is taken to be the provider.
  const listed =
    calcPrice(usage, model, { providerApiUrl: `https://${host}` }) ??
    calcPrice(usage, model) ??
    calcPrice(usage, makersName(model));
  return listed ? { dollars: listed.total_price, source: listed.provider.id } : undefined;
}
