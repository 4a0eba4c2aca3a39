// The rules that an export holds and will not serve.
import { usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import { mayServe, policyFor } from '../../runtime/core/policy.js';
import type { Bundle } from './bundle.js';

export interface Left {
  chain: string;
  anchor: string;
  /** The id of the rule. */
  step: string;
  did: string;
  why: string;
}

export const WITHOUT_EMBED = 'unless you pass `embed`';

export function leftToFallback({ version, chains }: Bundle, config: Config): Left[] {
  const policy = policyFor(config, version.agent, version.tools);
  return chains.flatMap(({ id: chain, anchor, program, rules }) =>
    rules.flatMap(({ id: rule, tools }) => {
      const entry = version.chains[anchor];
      const barred = tools.find((tool) => !mayServe(policy, tool));
      const why = [
        !policy.serve && 'the agent is denied',
        version.rejected && 'the provider refused a served turn',
        version.carries && !policy.serveWithoutReasoning && `the model's turns carry ${version.carries}`,
        entry?.disabled && 'its chain is disabled',
        entry?.steps[rule]?.state !== 'promoted' && 'it is not promoted',
        barred && `${barred} is not allowed`,
        program.rules[rule]?.safetyCheck && !policy.serveSafetyChecks && 'it is a safety check',
        usesEmbedding(program, rule) && WITHOUT_EMBED,
      ].find(Boolean);
      return why ? [{ chain, anchor, step: rule, did: tools.join('+') || '(reply)', why }] : [];
    }),
  );
}
