// The steps that an export holds and will not serve.
import { usesEmbedding } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import { mayServe, policyFor } from '../../runtime/core/policy.js';
import type { Bundle } from './bundle.js';

export interface Left {
  chain: string;
  anchor: string;
  step: string;
  did: string;
  why: string;
}

export const WITHOUT_EMBED = 'unless you pass `embed`';

export function leftToFallback({ version, chains }: Bundle, config: Config): Left[] {
  const policy = policyFor(config, version.agent);
  return chains.flatMap(({ id: chain, anchor, program, steps }) =>
    steps.flatMap(({ id: step, tools }) => {
      const entry = version.chains[anchor];
      const barred = tools.find((tool) => !mayServe(policy, tool));
      const why = [
        !policy.serve && 'the agent is denied',
        entry?.disabled && 'its chain is disabled',
        entry?.steps[step]?.state !== 'promoted' && 'it is not promoted',
        barred && `${barred} is not allowed`,
        program.steps[step]?.safetyCheck && !policy.serveSafetyChecks && 'it is a safety check',
        usesEmbedding(program, step) && WITHOUT_EMBED,
      ].find(Boolean);
      return why ? [{ chain, anchor, step, did: tools.join('+') || '(reply)', why }] : [];
    }),
  );
}
