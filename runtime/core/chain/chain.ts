// A chain: what an agent does at one point of its runs, as a tree of branches that ends in guarded rules.

import type { Match } from '../config.js';
import type { Meaning } from '../meaning/meaning.js';
import type { ProseFields } from '../meaning/prose-fields.js';
import type { Anchor } from '../messages/anchor.js';
import type { Layout } from '../messages/json-reply.js';
import type { Models } from '../operators/operator.js';
import type { Action } from './action.js';
import type { Condition } from './condition.js';
import type { Forest } from './forest.js';
import type { Support } from './support.js';

export interface Branch {
  condition: Condition;
  /** A number strictly between these is too near the condition's limit to take either side. */
  unsure?: [number, number];
}

export type Node =
  | ({ kind: 'if'; yes: Node; no: Node } & Branch)
  /** The rule is the label that a classifier gives to the user's messages, and to the `clues` that hold. An empty label leaves it to the model. */
  | { kind: 'class'; model: string }
  /** The rule is the one, of those that have all their values, whose forest is surest. */
  | { kind: 'vote' }
  | { kind: 'rule'; rule: string; confidence: number }
  | { kind: 'live' };

export interface Rule {
  action: Action;
  layout?: Layout;
  /** Set if its answer is a fixed verdict that nearly all open text gets. */
  safetyCheck?: true;
  forest?: Forest;
  /** How many times as often it has missed as its confidence said. The confidence is raised to this power. */
  correction?: number;
  /** For a rule of several reads: the rules that make only some of them, and so are right whenever it is. */
  parts?: string[];
  /** For a reply: the other wordings that say the same. */
  meaning?: Meaning;
  /** For a JSON reply or a single call: the fields that compare as a reply does. */
  prose?: ProseFields;
  support: Support;
}

/** How the model varies at one point of its runs without deciding anything. */
export interface Habits {
  /** What counted as right when the program was learned. Without this, only the very same turn did. */
  match: Match;
  /** Set if the chain has always been entered by what a run knows, and never by its last call. */
  byKnowledge?: true;
  /** The tools that it now and then calls without needing their results. */
  strays?: string[];
  /** Set if it often makes a predicted read only after it has replied to the user. */
  readsLate?: true;
  /** The values of requests that its replies use as words, such as a status. */
  plain?: string[];
}

export interface Program {
  root: Node;
  /** By an id that stays the same for as long as the rule's action does. */
  rules: Record<string, Rule>;
  models: Models;
  /** The conditions that the classifier of a `class` node reads, beside the messages. */
  clues?: Condition[];
  habits?: Habits;
  /** The model whose vectors it was trained on, if that is not the default one. No other's mean anything to it. */
  embeddingModel?: string;
}

export interface Chain {
  id: string;
  /** Where the chain is entered. A call leads on to the chain after its tool. */
  anchor: Anchor;
  program: Program;
}

/** Every condition that a program may test, in its branches or its forests. */
export function conditionsOf(root: Node, forests: Iterable<Forest>): Condition[] {
  const inTree = (node: Node): Condition[] =>
    node.kind === 'if' ? [node.condition, ...inTree(node.yes), ...inTree(node.no)] : [];
  return [...inTree(root), ...[...forests].flatMap(({ conditions }) => conditions)];
}

/** Whether it may take the message's embedding to come to this rule, or to any, and to pass its guard. */
export function usesEmbedding({ rules, models }: Program, rule?: string): boolean {
  const clustered = Object.entries(rules).some(([id, { support }]) => support.cluster && (rule ?? id) === id);
  return clustered || Object.values(models.classifiers).some(({ embedding }) => embedding);
}

/** Whether a rule's meaning holds vectors, which only those of the program's own embedding model can be compared with. */
export function embedsClauses({ rules }: Program): boolean {
  const meanings = Object.values(rules).flatMap(({ meaning, prose = {} }) => [
    meaning,
    ...Object.values(prose).map((field) => field.meaning),
  ]);
  return meanings.some((meaning) => meaning?.clauses.some(({ vector }) => vector));
}
