// Finds the predictions that serving would forestall.
//
// A read may be served early, before the reply that the model would have given first. The rule that predicts it after the
// user's next message then never comes to that request. It meets one in which the read has been made, and may answer with
// another call. So its record on the first kind of request is no evidence.

import { append, groupBy, maxBy } from '../../runtime/core/group.js';
import type { Evidence, Point } from './evidence.js';
import { lastTested } from './evidence.js';

export type Predictions = Pick<Evidence, 'points' | 'tested' | 'through'>;

interface SurePrediction {
  messages: number;
  /** The newest case that its chain has predicted. */
  testedTo: number;
}

/** Many runs may open alike and make the same call. Only a prediction that comes earlier than those kept adds anything. */
function surePredictionsByCall(chains: Predictions[], sureFrom: number): Map<string, SurePrediction[]> {
  const byCall = new Map<string, SurePrediction[]>();
  for (const chain of chains) {
    const testedTo = lastTested(chain);
    for (const { confidence, reads } of chain.points) {
      if (!reads || confidence < sureFrom) continue;
      for (const call of reads.calls) {
        const earliest = byCall.get(call)?.at(-1)?.messages ?? Infinity;
        if (reads.messages < earliest) append(byCall, call, { messages: reads.messages, testedTo });
      }
    }
  }
  return byCall;
}

/**
 * `chains` are all of one version. An earlier prediction counts if its confidence is at least `sureFrom`, whether or not
 * its rule is served yet, since it may come to be.
 */
export function forestalledAmong(chains: Predictions[], sureFrom: number): Set<Point> {
  const byCall = surePredictionsByCall(chains, sureFrom);
  // A step is stored once its verdict is known, so the order of the steps does not say which came first.
  const forerunnerOf = ({ reads }: Point): SurePrediction | undefined =>
    reads?.calls.flatMap((call) => byCall.get(call) ?? []).find((earlier) => earlier.messages < reads.messages);

  const forestalled = new Set<Point>();
  const afterMessages = chains.flatMap(({ points }) => points.filter(({ reads }) => reads && reads.messages > 1));
  for (const points of groupBy(afterMessages, ({ step }) => step).values()) {
    const found = points.flatMap((point) => {
      const forerunner = forerunnerOf(point);
      return forerunner ? [{ point, testedTo: forerunner.testedTo }] : [];
    });
    for (const { point } of found) forestalled.add(point);

    // Chains are compiled one by one. Where a rule is mostly forestalled, its newest points wait for the earlier chain's.
    const knownTo = maxBy(found, ({ testedTo }) => testedTo)?.testedTo ?? Infinity;
    const newer = points.filter(({ seq }) => seq > knownTo);
    if (2 * found.length > points.length - newer.length) for (const point of newer) forestalled.add(point);
  }
  return forestalled;
}
