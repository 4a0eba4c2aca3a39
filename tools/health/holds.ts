// Says why the safety net has stopped serving an agent.
import type { HeldAgent } from '../../daemon/safety-net/holds.js';
import { moment } from '../text/numbers.js';
import type { Suggest } from '../text/suggest.js';
import type { Finding } from './findings.js';

export function holdFinding({ agent, scope, status, step, at }: HeldAgent, suggest: Suggest): Finding {
  const sentences = [
    `${agent} is not served in the scope ${scope}. At ${moment(at)} its provider refused a history that held a served`,
    `turn, with status ${status}, and it has refused no live history in that way.`,
    `The agent got the provider's own error, at step ${step}.`,
    `Once the cause is gone, run ${suggest('resume', '--agent', agent)}.`,
  ];
  return { check: 'provider', status: 'problem', message: sentences.join(' ') };
}
