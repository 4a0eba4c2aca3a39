// The record on which a chain is certified.

/** A case that was predicted by a program that had not seen it, and that passed the bindings and support of a rule. */
export interface Point {
  seq: number;
  run: string;
  task: string;
  weight: number;
  /** The id of the rule, under its stored name. Empty if no rule of the chain gives this answer. */
  step: string;
  tools: string[];
  confidence: number;
  /** The rule's correction that `confidence` includes, if any. */
  correction?: number;
  agreed: boolean;
  /**
   * For reads that count by their effect, and that the run had not made: a digest of each call with the run's first message,
   * and how many messages the user had sent.
   */
  reads?: { calls: string[]; messages: number };
}

/** A count of cases, and of the surprises among them: those for which the program had no sure and right answer. */
export interface Surprises {
  cases: number;
  /** How many steps the cases stand for. Where a chain is served, that is far more than there are cases. */
  steps: number;
  surprises: number;
}

/** What decides when a chain's program is fitted again. */
export interface Progress {
  fittedAt: number;
  /** All that came before the last fit, and all that has come since. */
  before: Surprises;
  since: Surprises;
  /** The share of steps that were surprises under the program before this one, and whether that was no better than its own forerunner. */
  lastShare: number;
  stalled: boolean;
}

/** A prediction of reads that the run had not yet made when it was last looked at. */
export interface Undecided {
  point: Point;
  /** The digest of each predicted call. */
  calls: string[];
}

export interface Evidence {
  points: Point[];
  /** One whose run had come to a reply is among the `points` too, as a miss, until the run shows otherwise. */
  undecided?: Undecided[];
  /** For each rule, the cases that it explains: what is retired if it drifts. */
  members: Record<string, number[]>;
  /** The newest case that the program can have been made from. */
  through: number;
  /** The newest case that has been predicted, if that is a later one. */
  tested?: number;
  /** Cases of earlier versions that this chain may not learn from, because the model no longer answers so. */
  disowned?: number[];
  /** Whether the messages were embedded for the last fit. */
  embedded?: boolean;
  /** If this is missing, a fit is due. */
  progress?: Progress;
}

export const NO_EVIDENCE: Evidence = { points: [], members: {}, through: 0 };

export const lastTested = ({ tested, through }: Pick<Evidence, 'tested' | 'through'>): number => tested ?? through;
