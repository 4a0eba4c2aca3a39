// The checks that run a chain: which rule, with which values, and is the input like what that rule has been right on?
// The shim and the compiler's tests both use them, so evidence is about the very code that serves.

import { perform } from '../chain/action.js';
import type { Program, Rule } from '../chain/chain.js';
import type { Condition } from '../chain/condition.js';
import { holds } from '../chain/condition.js';
import { forestConfidence } from '../chain/forest.js';
import { maxBy } from '../group.js';
import type { Classifier } from '../inference/classifier.js';
import { probabilities, tempered } from '../inference/classifier.js';
import { own } from '../json.js';
import { obtain } from '../memo.js';
import type { EvaluationContext } from '../messages/context.js';
import type { Turn } from '../messages/message.js';
import { Evaluator } from '../operators/index.js';
import type { Settings } from '../settings.js';
import { READING } from '../settings.js';
import type { Exit } from './check.js';
import { deopt, isExit } from './check.js';
import { checkSupport, SUPPORT_REASONS } from './support.js';

export interface Prediction {
  rule: string;
  turn: Turn;
  confidence: number;
}

export interface ChainRun {
  program: Program;
  context: EvaluationContext;
  settings: Settings;
}

type Choice = Pick<Prediction, 'rule' | 'confidence'>;
type Chosen = ChainRun & Choice & { chosen: Rule };
type Bound = Chosen & { turn: Turn };
/** An exit of a chain that had come as far as one rule. */
type RuleExit<Reason extends string> = Exit<Reason> & { rule: string };

const NO_RULE: Choice = { rule: '', confidence: 0 };

const surest = (choices: Choice[]): Choice => maxBy(choices, ({ confidence }) => confidence) ?? NO_RULE;

/** Where the classifier is unsure of several reads together, it may still be sure of one that many paths share. */
function byClass({ labels, counts }: Classifier, scores: Float64Array, { rules }: Program): Choice {
  const choiceOf = (rule: string): Choice => {
    let probability = 0;
    let cases = 0;
    for (const [index, label] of labels.entries()) {
      if (label !== rule && !own(rules, label)?.parts?.includes(rule)) continue;
      probability += scores[index] as number;
      cases += counts[index] ?? 0;
    }
    return { rule, confidence: tempered(probability, cases) };
  };
  const likeliest = choiceOf(labels[scores.indexOf(Math.max(...scores))] ?? '');
  const parts = own(rules, likeliest.rule)?.parts ?? [];
  return likeliest.confidence >= READING.sureOfAllReads ? likeliest : surest([likeliest, ...parts.map(choiceOf)]);
}

function choose({ program, context, settings }: ChainRun): Choice | Exit<'out-of-range'> {
  const evaluator = new Evaluator(context, program.models);
  const turns = new Map<string, Turn | undefined>();
  const turnOf = (id: string): Turn | undefined =>
    obtain(turns, id, () => {
      const rule = own(program.rules, id);
      return rule && perform(rule.action, evaluator);
    });
  const test = (condition: Condition): boolean => holds(condition, evaluator, turnOf);

  let node = program.root;
  while (node.kind === 'if') {
    if (node.unsure && node.condition.kind === 'atMost') {
      const [low, high] = node.unsure;
      const value = evaluator.evaluate(node.condition.value);
      if (typeof value === 'number' && value > low && value < high) {
        return { reason: 'out-of-range', detail: `${value} is near a limit between ${low} and ${high}` };
      }
    }
    node = test(node.condition) ? node.yes : node.no;
  }
  switch (node.kind) {
    case 'rule':
      return node;
    case 'live':
      return NO_RULE;
    case 'class': {
      const classifier = own(program.models.classifiers, node.model);
      const clues = (program.clues ?? []).flatMap((clue, position) => (test(clue) ? [position] : []));
      const scores = classifier && probabilities(classifier, context, clues);
      return scores ? byClass(classifier, scores, program) : NO_RULE;
    }
    case 'vote': {
      const votes = Object.entries(program.rules).map(([rule, { forest }]) => ({
        rule,
        confidence: forest && turnOf(rule) ? forestConfidence(forest, test) : 0,
      }));
      const winner = surest(votes);
      const wholes = votes.filter(({ rule }) => own(program.rules, rule)?.parts?.includes(winner.rule));
      if (surest(wholes).confidence >= READING.sureOfAllReads) return surest(wholes);
      return winner.confidence >= settings.leastVote ? winner : NO_RULE;
    }
  }
}

export const BRANCH = {
  name: 'branch',
  passes: 'it leads to a step',
  reasons: {
    'no-branch': deopt('input differs', 'On input like this the model does something that no step explains'),
    'no-embedding': deopt('fault', 'The step needs an embedding, and none came in time'),
    'out-of-time': deopt('fault', 'The step spent its time budget before the chain had answered'),
  },
  run(run: ChainRun): Chosen | Exit<'no-branch' | 'out-of-range'> {
    const choice = choose(run);
    if (isExit(choice)) return choice;
    const chosen = own(run.program.rules, choice.rule);
    return chosen ? { ...run, rule: choice.rule, confidence: choice.confidence, chosen } : { reason: 'no-branch' };
  },
};

export const BINDINGS = {
  name: 'bindings',
  passes: 'every argument has one value',
  reasons: { unbound: deopt('input differs', 'An argument has no value, or more than one') },
  run(run: Chosen): Bound | RuleExit<'unbound'> {
    const evaluator = new Evaluator(run.context, run.program.models);
    const turn = perform(run.chosen.action, evaluator, run.chosen.layout);
    if (!turn) return { reason: 'unbound', rule: run.rule };
    // The turn is right only if the choice of the rule is, and each value that a trained model gave.
    let { confidence } = run;
    for (const certainty of evaluator.certainty.values()) confidence *= certainty;
    return { ...run, turn, confidence };
  },
};

export const SUPPORT = {
  name: 'support',
  passes: 'all input is like what the step has been right on',
  reasons: SUPPORT_REASONS,
  run({ rule, chosen, context, turn, confidence }: Bound): Prediction | RuleExit<keyof typeof SUPPORT_REASONS> {
    const verdict = checkSupport(chosen.support, context, turn);
    if (isExit(verdict)) return { ...verdict, rule };
    // New words make the doubt larger: twice as large if all of them are new.
    const doubt = (1 - confidence) * (1 + verdict.novelty);
    return { rule, turn, confidence: Math.max(0, 1 - doubt) ** (chosen.correction ?? 1) };
  },
};
