// What the lifecycle asks the store to do, besides keeping the chain's new state.
import type { StoredProgram } from './events.js';
import type { ChainState } from './state.js';

export type Origin = 'compiled' | 'borrowed' | 'loaded';

type DaemonEntry = 'promoted' | 'withdrawn' | 'drifted' | 'demoted' | 'compile-failed';
type OperatorEntry = 'disable' | 'enable' | 'rollback' | 'load' | 'unpin';

export type Effect =
  /** Adds an entry to the ledger. */
  | { type: 'log'; kind: DaemonEntry | OperatorEntry; detail: string; rule?: string; actor?: string }
  /** Removes the chain's entries from the ledger, or only those of one kind. */
  | { type: 'erase-log'; kind?: DaemonEntry }
  /** Keeps a program as a new revision, and puts it in force. */
  | { type: 'add-revision'; revision: number; program: StoredProgram; origin: Origin }
  /** Puts the program of a kept revision in force. */
  | { type: 'restore-revision'; revision: number }
  /** Notes which rules are promoted under a revision, for a later rollback to it. */
  | { type: 'note-promoted'; revision: number; rules: string[] }
  /** Removes the program, its evidence and all revisions. */
  | { type: 'discard-programs' }
  | { type: 'set-evidence'; evidence: string | null }
  /** Takes the evidence back to where it stood when the revision in force was made from the cases `through` a step. */
  | { type: 'rewind-evidence'; revision: number; through: number }
  /** Retires the cases that a rule was learned from before a step, and notes that it has drifted since then. */
  | { type: 'retire-cases'; rule: string; before: number }
  /** Counts the cases after a step, and answers with the event `cases-counted`. */
  | { type: 'count-cases'; after: number };

/** What comes of an event. The effects are carried out in order. */
export interface Transition {
  chain: ChainState;
  effects: Effect[];
}
