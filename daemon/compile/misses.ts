// A refusal, or an answer that `redact` changes, is no case. If a rule missed it, it still counts against that rule.
import type { Point } from '../../models/certification/evidence.js';
import type { Compiled } from '../../models/compile/compile.js';
import { toolsIn } from '../../runtime/core/chain/action.js';
import { own } from '../../runtime/core/json.js';
import { unlearnedMisses } from '../store/cases.js';
import type { Store } from '../store/store.js';
import type { PlacedChain } from './training-set.js';

/** Adds a missed point for each such step that came `after` the given one, as the shim predicted it. */
export async function withUnlearnedMisses(
  store: Store,
  { chain, policy: { audit } }: PlacedChain,
  { program, evidence }: Compiled,
  after = 0,
): Promise<Compiled> {
  const known = new Set(evidence.points.map(({ seq }) => seq));
  const recordStarts = new Map(evidence.points.toReversed().map(({ step, seq }) => [step, seq]));
  const missed: Point[] = [];
  for (const { outcome, kind, ...row } of await unlearnedMisses(store, chain.id, after)) {
    const rule = own(program.rules, row.step);
    // A miss from before a rule's record began belongs to a record that was retired.
    if (!rule || known.has(row.seq) || row.seq < (recordStarts.get(row.step) ?? Infinity)) continue;
    // The rate of such an audit is not stored. The configured one is the least that it can have been.
    const rate = outcome === 'audited' && kind ? audit[kind] : 0;
    missed.push({ ...row, weight: rate ? 1 / rate : 1, tools: toolsIn(rule.action), agreed: false });
  }
  const points = [...evidence.points, ...missed].sort((a, b) => a.seq - b.seq);
  return { program, evidence: missed.length ? { ...evidence, points } : evidence };
}
