// The store's tables as the migrations leave them.
import type { Kysely } from 'kysely';
import type { Kind, Outcome } from '../../runtime/step.js';

export type State = 'shadow' | 'promoted' | 'demoted';

export interface VersionRow {
  id: string;
  signature: string;
  scope: string;
  agent: string;
  /** The hash of a text that holds a `Setup`. */
  setup: string;
  snapshot: string;
  /** A `Template`. */
  template: string;
  /** How many runs in a row the template has fitted without a new hole, up to the number at which it settles. */
  quiet: number;
  /** The version whose chains this one may borrow. */
  neighbour: string | null;
  /** 1 if its steps are from logs. No request matches it. */
  imported: number;
  /** 1 if its agent names responses that the provider has stored. */
  stateful: number;
  created_at: number;
  seen_at: number;
}

/** One for each version and anchor that was seen. It has a program once it has been hot. */
export interface ChainRow {
  id: string;
  version: string;
  anchor: string;
  state: State;
  cases: number;
  compiled_cases: number;
  compiled_at: number;
  /** Rises when cases are retired or read anew, which makes a compile that is under way stale. */
  epoch: number;
  /** Compiles in a row that threw. */
  failures: number;
  revision: number;
  borrowed: number;
  /** A `Program`. */
  program: string | null;
  /** An `Evidence`. */
  evidence: string | null;
}

/** A step of a chain. The row outlives the step, so that one which comes back is known to have flapped. */
export interface StandingRow {
  chain: string;
  step: string;
  state: State;
  kind: Kind;
  budget: number;
  /** 1 if the step was never promoted. */
  threshold: number;
  cases: number;
  tasks: number;
  misses: number;
  /** Why it is not promoted, in words. */
  lacks: string | null;
  drift: number;
  /** The first step that added to `drift`. */
  drift_from: number;
  /** Like `drift`, for served calls that failed. */
  failing: number;
  /** How the model's own calls had ended when `failing` began to rise. */
  model_calls: number;
  model_failures: number;
  demotions: number;
}

/** One model call: see `StepRecord`. */
export interface StepRow {
  id: string;
  seq: number;
  at: number;
  run: string;
  scope: string;
  agent: string | null;
  version: string | null;
  chain: string | null;
  task: string | null;
  prompt: string | null;
  history: string | null;
  outcome: Outcome | 'imported';
  reason: string | null;
  detail: string | null;
  deopt: number;
  revision: number | null;
  step: string | null;
  confidence: number | null;
  agreed: number | null;
  weight: number;
  /** 1 if the compiler may not learn from it: it was served, or is from before a drift. */
  retired: number;
  turn: string | null;
  first_call: string | null;
  /** Whether its calls failed or were denied. Null until the run's next step shows their results. */
  failed: number | null;
  response_id: string | null;
  input_tokens: number | null;
  cached_tokens: number | null;
  output_tokens: number | null;
  ms: number;
}

export interface EventRow {
  id: string;
  at: number;
  /** For `dropped` and `unreadable-spool`, the detail starts with the number of steps or lines. */
  kind:
    | 'version'
    | 'promoted'
    | 'withdrawn'
    | 'drifted'
    | 'demoted'
    | 'bad-run'
    | 'compile-failed'
    | 'dropped'
    | 'unreadable-spool';
  chain: string | null;
  step: string | null;
  detail: string;
}

export interface Tables {
  /** `salt`, and `embedder`: the `EmbedderStatus` that the daemon last had. */
  meta: { key: string; value: string };
  spool_offsets: { file: string; bytes: number };
  texts: { hash: string; text: string };
  messages: { hash: string; parent: string; message: string };
  embeddings: { hash: string; vector: string };
  versions: VersionRow;
  chains: ChainRow;
  standings: StandingRow;
  steps: StepRow;
  events: EventRow;
}

export type Store = Kysely<Tables>;
