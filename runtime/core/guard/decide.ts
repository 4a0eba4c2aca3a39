// Decides one step: served, audited, or live and why. The four layers of the guard stand here in order.

import type { TryEmbed } from '../../shim/embedding.js';
import { Edited, type Library } from '../../shim/library.js';
import { perform } from '../chain/action.js';
import type { ChainEntry, Standing, VersionEntry } from '../chain/catalog.js';
import type { Program } from '../chain/chain.js';
import { own } from '../json.js';
import { isServedCallId } from '../messages/call-ids.js';
import { promptInput, Scene } from '../messages/context.js';
import { type Mode, type Outcome, type StepRequest, toolsOf, turnKey } from '../messages/message.js';
import { contextFor } from '../operators/index.js';
import { type Policy, policyFor, poolOf } from '../policy.js';
import { findClock } from '../text/clock.js';
import { bestFit, fill } from '../text/template.js';
import type { Audits } from './audits.js';
import { checkFit, checkPolicy } from './fit.js';
import type { Memory } from './memory.js';
import { type Prediction, predict } from './predict.js';
import { type Exit, REASONS } from './table.js';
import type { Trace } from './trace.js';

export interface Decision extends Partial<Exit> {
  outcome: Outcome;
  deopt: boolean;
  version?: VersionEntry;
  chain?: ChainEntry;
  step?: string;
  standing?: Standing;
  prediction?: Prediction;
  /** The chance with which this step was to be audited. */
  auditRate?: number;
}

/** Where the guard finds what may be served. */
export type Shelf = Omit<Library, 'salt'>;

export interface Means {
  library: Shelf;
  memory: Memory;
  audits: Audits;
  embed: TryEmbed;
}

export const serves = ({ chains }: VersionEntry): boolean =>
  Object.values(chains).some(({ state }) => state === 'promoted');

export function live(exit: Exit): Decision {
  return { ...exit, outcome: 'live', deopt: REASONS[exit.reason].deopt };
}

function findVersion(trace: Trace, { library, memory }: Means): VersionEntry | Exit {
  const { signature, caller } = trace;
  const all = library.versionsOf(signature);
  const snapshot = memory.snapshot(signature, own(library.snapshots, signature));
  const current = all.filter((version) => version.snapshot === snapshot);
  const version = all.length ? bestFit(current, trace.prompt.text) : undefined;
  if (version) return version;
  const fits = ({ template }: VersionEntry): boolean => fill(template, trace.prompt.text) !== undefined;
  if (all.filter(serves).some(fits)) return { reason: 'snapshot-changed', detail: snapshot };
  if (all.some(serves)) return { reason: 'prompt-changed' };
  const related = (other: VersionEntry): boolean =>
    serves(other) && (caller.agent ? other.agent === caller.agent : fits(other));
  return { reason: library.versionsIn(caller.scope).some(related) ? 'version-changed' : 'no-chain' };
}

async function run(program: Program, scene: Scene, { embed }: Means): Promise<ReturnType<typeof predict>> {
  const first = predict(program, scene);
  if (!scene.wantsVector) return first;
  scene.vector = await embed(scene.message.text);
  return scene.vector ? predict(program, scene) : { reason: 'no-embedding' };
}

function checkStanding(
  { turn, confidence }: Prediction,
  standing: Standing | undefined,
  policy: Policy,
): Exit | undefined {
  if (standing?.state === 'demoted') return { reason: 'demoted' };
  const { kind, budget } = poolOf(policy, toolsOf(turn));
  if (standing?.state !== 'promoted' || standing.kind !== kind || standing.budget > budget)
    return { reason: 'young-step' };
  if (confidence >= standing.threshold) return undefined;
  return { reason: 'low-confidence', detail: `${confidence.toFixed(3)} < ${standing.threshold}` };
}

function checkRun(trace: Trace, scene: Scene, standing: Standing, policy: Policy, memory: Memory): Exit | undefined {
  const lastOwn = scene.turns.findLastIndex(({ calls }) => !isServedCallId(calls[0]?.id ?? ''));
  if (scene.turns.length - 1 - lastOwn >= policy.maxServedInARow) return { reason: 'too-many-served' };
  return standing.kind === 'write' && memory.trimmed(trace, scene) ? { reason: 'trimmed-history' } : undefined;
}

/** Chains learn from redacted text. One may answer only if the text as it really is gives the same turn. */
function checkUnredacted(
  program: Program,
  { step, turn }: Prediction,
  version: VersionEntry,
  raw: StepRequest,
  vector: Scene['vector'],
): Exit | undefined {
  const scene = new Scene(promptInput(version.template, findClock(raw.prompt)), raw.messages);
  scene.vector = vector;
  const action = own(program.steps, step)?.action;
  const real = action && perform(action, contextFor(scene, program.models));
  return real && turnKey(real) === turnKey(turn) ? undefined : { reason: 'redacted' };
}

/** The configured rate is the least. A step that is young, or unsure of this input, is audited more. */
function auditRate(policy: Policy, standing: Standing, { confidence }: Prediction): number {
  const least = policy.audit[standing.kind];
  return least && Math.min(1, Math.max(least * (standing.young ? 2 : 1), (1 - confidence) / 2));
}

export async function decide(trace: Trace, raw: StepRequest, mode: Mode, means: Means): Promise<Decision> {
  const { library, memory } = means;
  const { request, signature, anchor } = trace;
  if (library.config instanceof Error) return live({ reason: 'bad-config', detail: library.config.message });
  if (library.fault) return live({ reason: 'bad-chain', detail: 'chains/index.json' });
  if (request.declined) return live({ reason: 'declined', detail: request.declined });

  const version = findVersion(trace, means);
  if ('reason' in version) return live(version);
  if (request.stored && (version.stateful || memory.stateful(signature)))
    return live({ reason: 'declined', detail: 'store: this agent names stored responses; set store to false' });
  const policy = policyFor(library.config, version.agent);
  const entry = own(version.chains, anchor);
  if (!entry) return live({ reason: 'no-chain' });
  const chain = library.chain(entry);
  if (!('program' in chain))
    return live({
      reason: 'bad-chain',
      detail: chain instanceof Edited ? `${entry.id} was edited after its export` : entry.id,
    });

  const scene = new Scene(
    promptInput(version.template, trace.prompt),
    trace.history.map(({ message }) => message),
  );
  const predicted = await run(chain.program, scene, means);
  const standing = own(entry.steps, predicted.step ?? '');
  const prediction = 'turn' in predicted ? predicted : undefined;
  const found = { version, chain: entry, step: predicted.step, standing, prediction };
  // An embedding or a long history may have taken time.
  library.refresh();
  if (library.panicked || entry.disabled)
    return {
      ...found,
      ...live({ reason: library.panicked ? 'panic' : 'disabled' }),
      deopt: entry.state === 'promoted',
    };
  if (entry.state !== 'promoted')
    return { ...found, ...live({ reason: entry.state === 'shadow' ? 'in-shadow' : 'demoted' }) };
  if ('reason' in predicted) return { ...found, ...live(predicted) };
  if (!standing) return { ...found, ...live({ reason: 'young-step' }) };

  const frozen = mode === 'frozen';
  const stepKey = `${entry.id} ${predicted.step}`;
  const when = (condition: boolean | undefined, reason: Exit['reason']): Exit | undefined =>
    condition ? { reason } : undefined;
  const exit =
    checkStanding(predicted, standing, policy) ??
    checkFit(predicted.turn, request) ??
    when(own(chain.program.steps, predicted.step)?.safetyCheck && !policy.serveSafetyChecks, 'safety-check') ??
    checkRun(trace, scene, standing, policy, memory) ??
    (raw === request ? undefined : checkUnredacted(chain.program, predicted, version, raw, scene.vector)) ??
    when(!frozen && !library.leased, 'lease-expired') ??
    when(!frozen && memory.justServed(trace, scene), 'repeated-request') ??
    when(!frozen && memory.suspended(stepKey, standing), 'suspended') ??
    checkPolicy(predicted.turn, policy) ??
    when(mode === 'shadow', 'shadow-mode');
  if (exit) return { ...found, ...live(exit) };

  const rate = frozen ? 0 : auditRate(policy, standing, predicted);
  if (means.audits.draw(stepKey, rate))
    return { ...found, outcome: 'audited', reason: 'audit', deopt: false, auditRate: rate };
  return { ...found, outcome: 'served', deopt: false };
}
