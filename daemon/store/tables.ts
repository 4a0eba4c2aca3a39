// The store's tables as the migrations leave them.
import type { Kysely } from 'kysely';
import type { Kind, Outcome } from '../../runtime/core/messages/message.js';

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
  /** The one in force, and how many there have been. */
  revision: number;
  revisions: number;
  borrowed: number;
  disabled: number;
  /** Set while an operator has fixed its program. Only steps after this one are evidence for that. */
  pinned_after: number | null;
  first_seq: number;
  /** A `Program`. */
  program: string | null;
  /** An `Evidence`. */
  evidence: string | null;
}

export interface RevisionRow {
  chain: string;
  revision: number;
  at: number;
  origin: 'compiled' | 'borrowed' | 'loaded';
  /** The newest step that it can have been made from. */
  through: number;
  /** The ids of its steps, and of those that were promoted when it was last certified. */
  steps: string;
  promoted: string;
  program: string;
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
  /** Steps and events are numbered together, in the order in which they were stored. */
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
  kind: Kind | null;
  budget: number | null;
  threshold: number | null;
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
  written_tokens: number | null;
  output_tokens: number | null;
  ms: number;
}

/** What the steps of one tally have in common. */
export interface Traits
  extends Pick<
    StepRow,
    'scope' | 'agent' | 'version' | 'chain' | 'outcome' | 'reason' | 'detail' | 'deopt' | 'agreed' | 'kind' | 'budget'
  > {
  anchor: string | null;
  /** The one that answered, or else the one that was asked for. */
  model: string | null;
  host: string | null;
  shape: string | null;
  /** 1 if the turn before was served, so that the provider's prompt cache is behind. */
  after_served: number;
}

/** `metered` counts the steps whose response gave its tokens. */
export type Sums = Record<'steps' | 'metered' | 'input' | 'cached' | 'written' | 'output' | 'ms', number>;
export type Tally = Traits & Sums;

export const EVENT_KINDS = [
  ...(['version', 'promoted', 'withdrawn', 'drifted', 'demoted', 'bad-run', 'compile-failed'] as const),
  ...(['dropped', 'unreadable-spool', 'unrecognised'] as const),
  ...(['panic', 'resume', 'disable', 'enable', 'rollback', 'unpin', 'allow', 'deny', 'load', 'forget'] as const),
];

export interface EventRow {
  id: string;
  seq: number;
  at: number;
  /** For `dropped` and `unreadable-spool`, the detail starts with the number of steps or lines. */
  kind: (typeof EVENT_KINDS)[number];
  /** Who did it, if it was an operator. */
  actor: string | null;
  chain: string | null;
  step: string | null;
  detail: string;
}

/** A daemon of a fleet, as it last described itself. */
export interface HostRow {
  name: string;
  home: string;
  seen_at: number;
  /** A digest of its config. */
  config: string;
  embedder: string;
}

export interface Tables {
  /** `salt`, `seq`, `panic`, the `catalog` and its `catalog digest`, `pruned at`, the `embedder`'s status, and locks. */
  meta: { key: string; value: string };
  spool_offsets: { file: string; bytes: number };
  /** `seen_at` is when a shim last sent it, which it does again at least every hour while it is in use. */
  texts: { hash: string; seen_at: number; text: string };
  messages: { hash: string; seen_at: number; parent: string; message: string };
  embeddings: { hash: string; seen_at: number; vector: string };
  versions: VersionRow;
  chains: ChainRow;
  revisions: RevisionRow;
  standings: StandingRow;
  steps: StepRow;
  /** How calls ended whose own step has not come yet, as when a run moves between hosts. */
  early_results: { id: string; at: number; failed: number };
  hosts: HostRow;
  tallies: Tally & { span: number; start: number; id: string };
  events: EventRow;
}

export type Store = Kysely<Tables>;
