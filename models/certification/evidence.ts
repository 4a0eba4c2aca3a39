// The record on which a chain is certified.

/** A case that was predicted without its answer, and passed the bindings and support of a rule. */
export interface Point {
  seq: number;
  run: string;
  task: string;
  weight: number;
  /** The id of the rule, under its stored name. Empty if no rule of the chain gives this answer. */
  step: string;
  tools: string[];
  confidence: number;
  agreed: boolean;
}

export interface Evidence {
  points: Point[];
  /** For each rule, the cases that it explains: what is retired if it drifts. */
  members: Record<string, number[]>;
  /** The newest case at the last cross-validation, and at the last compile. */
  validated: number;
  through: number;
}
