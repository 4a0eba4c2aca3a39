// Works out, for one stored step, what each guard said and where each argument came from.

import { loadVectors } from '../../daemon/store/cases.js';
import { loadHistories, loadTexts } from '../../daemon/store/content.js';
import { type StepEntry, stepEntry } from '../../daemon/store/reports/entries.js';
import { readVersion } from '../../daemon/store/reports/versions.js';
import { programAt, revisionsOf } from '../../daemon/store/revisions.js';
import type { Store } from '../../daemon/store/store.js';
import type { StepRow } from '../../daemon/store/tables.js';
import type { Action } from '../../runtime/core/chain/action.js';
import type { Program } from '../../runtime/core/chain/chain.js';
import { predict, REASONS, type Reason } from '../../runtime/core/guard/table.js';
import { isObject, type Json, own, walk } from '../../runtime/core/json.js';
import { promptInput, Scene } from '../../runtime/core/messages/context.js';
import { contextFor, type Expr, printExpr, typeOfExpr } from '../../runtime/core/operators/index.js';
import { findClock } from '../../runtime/core/text/clock.js';
import { type InForce, inForce } from './versions.js';

export interface Verdict {
  guard: string;
  verdict: 'passed' | 'stopped' | 'not reached';
  detail: string;
}

export interface Origin {
  /** Null for a reply. */
  tool: string | null;
  name: string;
  type: string;
  /** Missing if it had none. */
  value?: Json;
  expression: string;
  from: string[];
}

export interface Explanation extends StepEntry {
  anchor: string | null;
  message: string | null;
  revision: number | null;
  step: string | null;
  confidence: number | null;
  guards: Verdict[];
  arguments: Origin[];
  versions: InForce | null;
}

/** The checks of runtime/guard/decide.ts in their order, each with what it means to pass and the reasons it can give. */
export const GUARDS: [guard: string, passed: string, ...reasons: Reason[]][] = [
  [
    'request',
    'it can be read, and asks for nothing special',
    'unreadable',
    'bad-config',
    'declined',
    'internal-error',
    'off',
  ],
  [
    'version',
    'the model, tools, settings and prompt are known',
    'version-changed',
    'prompt-changed',
    'snapshot-changed',
  ],
  ['chain', 'one is compiled for this point of a run', 'no-chain', 'bad-chain'],
  ['branch', 'it leads to a step', 'no-branch', 'no-embedding'],
  ['bindings', 'every argument has one value', 'unbound'],
  [
    'support',
    'all input is like what the step has been right on',
    'new-words',
    'new-context',
    'new-path',
    'new-field',
    'new-value',
    'out-of-range',
    'tool-error',
    'far-from-cluster',
    'repeated-call',
  ],
  ['switches', 'no panic, and the chain is enabled', 'panic', 'disabled'],
  ['evidence', 'the step is promoted', 'in-shadow', 'young-step', 'demoted'],
  ['confidence', 'it is above the threshold', 'low-confidence'],
  ['fit', 'the answer fits the schema and the request', 'does-not-fit'],
  ['run', 'nothing in the run forbids it', 'safety-check', 'too-many-served', 'trimmed-history', 'redacted'],
  ['lease', 'a daemon checks the audits', 'lease-expired'],
  ['watch', 'it is no retry, and the step has not just missed', 'repeated-request', 'suspended'],
  ['policy', 'the config allows it', 'denied', 'over-limit', 'not-allowed', 'shadow-mode'],
  ['audit', 'it was not drawn', 'audit'],
];

interface Stop {
  reason: string;
  detail?: string | null;
  step?: string | null;
}

function guardOf({ reason, step }: Stop): string {
  if (reason === 'declined' && step) return 'fit';
  if (reason === 'out-of-range' && !step) return 'branch';
  return GUARDS.find(([, , ...reasons]) => reasons.includes(reason as Reason))?.[0] ?? 'request';
}

function verdictsOf({ confidence, threshold, reason }: StepRow, stops: Stop[]): Verdict[] {
  const first = GUARDS.findIndex(([guard]) => stops.some((stop) => guardOf(stop) === guard));
  return GUARDS.map(([guard, passed], index): Verdict => {
    const stop = stops.find((candidate) => guardOf(candidate) === guard);
    if (stop) {
      const meaning = own<{ meaning: string }>(REASONS, stop.reason)?.meaning ?? '';
      return {
        guard,
        verdict: 'stopped',
        detail: `${stop.reason}: ${meaning}${stop.detail ? ` (${stop.detail})` : ''}`,
      };
    }
    // A version that has no chain is not known to the shim either.
    if ((first >= 0 && index > first) || (guard === 'version' && reason === 'no-chain'))
      return { guard, verdict: 'not reached', detail: '' };
    const detail = guard === 'confidence' ? `${confidence?.toFixed(3)} ≥ ${threshold}` : passed;
    return { guard, verdict: 'passed', detail };
  });
}

function sourceOf(expr: Expr): string | undefined {
  if (expr.kind === 'span') return /^message/.test(expr.source) ? "the user's message" : `the ${expr.source}`;
  if (expr.kind === 'class' || expr.kind === 'tagged') return "the user's message, by a trained model";
  if (expr.kind === 'date') return expr.from === 'clock' ? "the prompt's clock" : "a date in the user's message";
  if (expr.kind !== 'input' || expr.from === 'item') return undefined;
  if (expr.tool)
    return expr.from.startsWith('result') ? `the result of ${expr.tool}` : `an earlier call to ${expr.tool}`;
  return expr.from === 'prompt' ? 'the prompt' : "the user's message";
}

function originsOf(action: Action, { models }: Program, scene: Scene): Origin[] {
  const context = contextFor(scene, models);
  const fields = (tool: string | null, whole: string, expr: Expr, each?: Expr): Origin[] => {
    const items = each ? [context.evaluate(each) ?? []].flat() : [undefined];
    const parts = expr.kind === 'object' ? expr.fields : [{ name: whole, value: expr }];
    return items.flatMap((item) =>
      parts.map(({ name, value }) => {
        const inner = walk([value, each ?? null] as Json).flatMap(([, part]) =>
          isObject(part) ? (sourceOf(part as unknown as Expr) ?? []) : [],
        );
        return {
          tool,
          name,
          type: typeOfExpr(value),
          value: context.evaluate(value, item),
          expression: printExpr(value) + (each ? ` for each item in ${printExpr(each)}` : ''),
          from: value.kind !== 'const' && inner.length ? [...new Set(inner)] : ['a constant'],
        };
      }),
    );
  };
  if (action.kind === 'calls')
    return action.calls.flatMap(({ tool, args, each }) => fields(tool, 'arguments', args, each));
  return fields(null, 'reply', action.kind === 'reply' ? action.text : action.value);
}

/** A step's action is the same in every revision that has it, so a later one can stand in for one that is gone. */
async function programWith(store: Store, chain: string, step: string): Promise<Program | undefined> {
  const found = (await revisionsOf(store, chain)).find(({ steps }) => JSON.parse(steps).includes(step));
  return found && programAt(store, chain, found.revision);
}

export async function explainStep(store: Store, row: StepRow): Promise<Explanation> {
  const { chain, revision, step, confidence, reason, detail } = row;
  const version = await readVersion(store, row.version);
  const prompt = (await loadTexts(store, [row.prompt ?? ''])).get(row.prompt ?? '');
  const history = (await loadHistories(store, [row.history ?? '']))(row.history ?? '');
  const scene =
    prompt !== undefined && history
      ? new Scene(promptInput(version?.template ?? [], findClock(prompt)), history)
      : undefined;
  if (scene) await loadVectors(store, [{ scene }]);

  const ran = await programAt(store, chain ?? '', revision ?? 0);
  const stops: Stop[] = reason ? [{ reason, detail, step }] : [];
  // A chain that may not serve is still run, and the record names only why it may not.
  if (reason && confidence === null && ['switches', 'evidence'].includes(guardOf({ reason }))) {
    const again = ran && scene && predict(ran, scene);
    stops.push(again && 'reason' in again ? again : { reason: 'no-branch', detail: 'or a guard of the step objected' });
  }
  const program = ran ?? (await programWith(store, chain ?? '', step ?? ''));
  const action = own(program?.steps, step ?? '')?.action;
  return {
    ...stepEntry(row),
    revision,
    step,
    confidence,
    anchor: scene?.anchor ?? null,
    message: scene?.message.text ?? null,
    guards: row.outcome === 'imported' ? [] : verdictsOf(row, stops),
    arguments: action && program && scene ? originsOf(action, program, scene) : [],
    versions: version ? inForce(version) : null,
  };
}
