// All that can happen to a chain.

import type { Verdict } from '../../models/certify/verdicts.js';
import type { RuleState } from './state.js';

/** A program on its way into the store. The lifecycle does not read it. */
export interface StoredProgram {
  text: string;
  /** The ids of its rules. */
  rules: string[];
  /** The newest step that it can have been made from. */
  through: number;
}

/** A compile, as it was when it began. */
export interface CompileStart {
  epoch: number;
  cases: number;
  at: number;
}

/** How the calls of a step ended, at a point where `rule` had an answer. */
export interface CallEnded {
  type: 'call-ended';
  rule: string;
  /** The step that showed the result. */
  seq: number;
  failed: boolean;
  /** Who made the calls: the rule, the model in agreement with the rule, or the model in its own way. */
  by: 'rule' | 'agreeing-model' | 'model';
  /** How the model's own calls have ended. It is wanted only where `startsFailureTest` says so. */
  baseline?: Pick<RuleState, 'model_calls' | 'model_failures'>;
}

export type ChainEvent =
  // Cases come and go.
  | { type: 'cases-added'; count: number }
  | { type: 'cases-removed'; seqs: number[] }
  | { type: 'cases-counted'; count: number }
  // The daemon learns. A compile has no `program` if it gave the one that the chain has, and no `evidence`
  // if the chain has too few cases for a program.
  | { type: 'compiled'; start: CompileStart; program?: StoredProgram; evidence: string | null; borrowed: boolean }
  // A version's chains fail together, and only one of them is given the `message` for the ledger.
  | { type: 'compile-failed'; start: CompileStart; message?: string }
  | { type: 'certified'; verdicts: ReadonlyMap<string, Verdict> }
  // Traffic speaks for or against a rule.
  | { type: 'compared'; rule: string; seq: number; confidence: number | null; agreed: boolean }
  | CallEnded
  | { type: 'reported-bad'; rule: string; seq: number }
  // What the chain was learned from changes or goes.
  | { type: 'template-reshaped' }
  | { type: 'unlearned' }
  | { type: 'version-dropped' }
  // An operator acts. `promoted` holds the rules that were promoted when that revision was last certified.
  // There is no `actor` where a new chain inherits what an operator did to an earlier one.
  | { type: 'disabled'; actor?: string }
  | { type: 'enabled'; actor: string }
  | { type: 'rolled-back'; actor: string; revision: number; through: number; promoted: string[] }
  | { type: 'loaded'; actor?: string; file: string; program: StoredProgram }
  | { type: 'unpinned'; actor: string };
