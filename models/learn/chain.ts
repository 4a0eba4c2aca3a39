// Compiles the chain for one anchor: the agent's rules that are right there, then branches, guards and confidence.

import { expressionsOf, perform, toolsIn } from '../../runtime/core/chain/action.js';
import type { Habits, Program, Rule } from '../../runtime/core/chain/chain.js';
import { conditionsOf } from '../../runtime/core/chain/chain.js';
import { ruleId } from '../../runtime/core/chain/chain-file.js';
import { groupBy, maxBy, sumBy } from '../../runtime/core/group.js';
import type { Channel } from '../../runtime/core/guard/channel.js';
import { checkSupport } from '../../runtime/core/guard/support.js';
import { canonical, isScalar, walk } from '../../runtime/core/json.js';
import type { Anchor } from '../../runtime/core/messages/anchor.js';
import type { Layout } from '../../runtime/core/messages/json-reply.js';
import { jsonReply, layoutOf } from '../../runtime/core/messages/json-reply.js';
import { Evaluator, inputsOf } from '../../runtime/core/operators/index.js';
import type { Models } from '../../runtime/core/operators/operator.js';
import type { Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { spansTasks, totalWeight } from '../case.js';
import type { LearnedSupport, SupportTerms } from '../guard/support.js';
import { isLatestResult, learnSupport } from '../guard/support.js';
import { Answers } from '../synthesis/answers.js';
import { withBundles } from '../synthesis/bundles.js';
import type { Hypothesis } from '../synthesis/hypothesis.js';
import { toolsCalledIn } from '../synthesis/hypothesis.js';
import { fitBranches } from './branches.js';
import type { Rules } from './rules.js';

export interface Fitted {
  program: Program;
  /** Those that became its rules. */
  hypotheses: Hypothesis[];
}

function commonestLayout(cases: Case[]): Layout | undefined {
  const layouts = cases.flatMap(({ turn }) => jsonReply(turn.text) ?? []).map(layoutOf);
  return maxBy(groupBy(layouts, canonical).values(), ({ length }) => length)?.[0];
}

/** A fixed verdict that nearly every piece of fresh, open text gets. */
function isSafetyCheck(hypothesis: Hypothesis, openText: Channel[], cases: Case[], settings: Settings): boolean {
  if (hypothesis.resolves || hypothesis.trained) return false;
  const explained = cases.filter(hypothesis.explains);
  const [first] = explained;
  if (!first) return false;
  const isVerdict = hypothesis
    .turnOn(first)
    .calls.every(({ args }) => walk(args).some(([, value]) => typeof value === 'boolean'));
  const isFresh = (channel: Channel): boolean => {
    if (first.context.latest.length) return isLatestResult(channel, first.context);
    return channel.place?.origin.kind === 'message' || channel.place?.origin.kind === 'hole';
  };
  return (
    isVerdict &&
    openText.some(isFresh) &&
    totalWeight(explained) >= settings.support.safetyCheckShare * totalWeight(cases)
  );
}

/** A leaf's confidence is about the cases that its rule's guards let through. It is the mean under Jeffreys' prior. */
function leafConfidence(
  reaching: Case[],
  { action, explains }: Hypothesis,
  { support, turnedAway }: LearnedSupport,
  models: Models,
): number {
  const passes = ({ context }: Case): boolean => {
    const turn = perform(action, new Evaluator(context, models));
    return turn !== undefined && !checkSupport(support, context, turn);
  };
  const right = reaching.filter((example) => explains(example) && !turnedAway.has(example)).length;
  const wrong = reaching.filter((example) => !explains(example) && passes(example)).length;
  return Number(((right + 0.5) / (right + wrong + 1)).toFixed(4));
}

/** The tool that nearly all cases call, if they do so in many fixed ways: the model then only sorts the messages. */
function routingTool(cases: Case[], settings: Settings): string | undefined {
  const { routedShare, leastRoutes } = settings.wording;
  const commonest = maxBy(groupBy(cases, toolsCalledIn), ([, calling]) => calling.length);
  if (!commonest?.[0] || commonest[1].length < routedShare * cases.length) return undefined;
  const routes = [...groupBy(commonest[1], ({ key }) => key).values()].filter(
    (route) => spansTasks(route, settings.tasksPerAction) && !copiesFromMessage(route),
  );
  const routed = sumBy(routes, ({ length }) => length);
  return routes.length >= leastRoutes && routed >= routedShare * cases.length ? commonest[0] : undefined;
}

/** A label is seldom spelled out in a message, and a door's number always is. */
function copiesFromMessage(route: Case[]): boolean {
  return route.every(({ context, turn }) =>
    turn.calls.some(({ args }) => walk(args).some(([, value]) => isScalar(value) && context.wasSaid(String(value)))),
  );
}

const inputsOfAction = ({ action }: Hypothesis) => expressionsOf(action).flatMap(inputsOf);

/** Those of the agent's models that these rules ask. */
function modelsFor(hypotheses: Hypothesis[], { classifiers, taggers, valueRankers = {} }: Models): Models {
  const inputs = hypotheses.flatMap(inputsOfAction);
  const asked = <Model>(kind: string, models: Record<string, Model>): Record<string, Model> =>
    Object.fromEntries(
      Object.entries(models).filter(([name]) =>
        inputs.some((one) => one.kind === kind && 'model' in one && one.model === name),
      ),
    );
  return {
    classifiers: asked('classifier', classifiers),
    taggers: asked('tagger', taggers),
    valueRankers: asked('value ranker', valueRankers),
  };
}

export interface Place {
  anchor: Anchor;
  cases: Case[];
  /** The program that this one replaces. */
  program?: Program;
  known?: Program;
}

export function compileChain(
  { anchor, cases, program: last, known = last }: Place,
  found: Rules,
  { poolOf }: { poolOf(tools: string[]): Pool },
): Fitted {
  const { synthesis } = found;
  const { settings } = synthesis;
  const { match } = synthesis.terms;
  const possible = new Answers(cases, synthesis.terms, settings);
  const isRightHere = ({ explains }: Hypothesis): boolean =>
    spansTasks(cases.filter(explains), settings.tasksPerAction);
  const chosen = found.hypotheses.filter((one) => isRightHere(possible.lifted(one)));
  const answers = new Answers(cases, synthesis.terms, settings, possible.neededAmong(chosen, cases));
  const lifted = chosen.map((one) => answers.lifted(one));
  const actions = withBundles(lifted, cases, answers, synthesis).map((one) => ({
    ...one,
    id: ruleId(anchor, one.action),
  }));
  const ignoresOrder = match.reads === 'effect' && anchor.kind === 'after';
  const branches = fitBranches({ cases, hypotheses: actions, ignoresOrder, last: last?.ranker }, synthesis);
  const { root, ranker, agreeing, leaves } = branches;

  const tested = conditionsOf(branches).flatMap((condition) => ('rule' in condition ? [condition.rule] : []));
  const needed = new Set([...agreeing.keys(), ...(ranker?.labels ?? []), ...tested]);
  const hypotheses = actions.filter(({ id }) => needed.has(id));
  const models = modelsFor(hypotheses, found.models);

  const router = routingTool(cases, settings);
  const rules: Program['rules'] = {};
  for (const hypothesis of hypotheses) {
    const { id, action, meaning } = hypothesis;
    const rightOn = agreeing.get(id) ?? cases.filter(hypothesis.explains);
    const terms: SupportTerms = {
      ...poolOf(toolsIn(action)),
      trained: ranker !== undefined || hypothesis.trained,
      ranked: ranker !== undefined,
      readsClock: inputsOfAction(hypothesis).some(({ kind }) => kind === 'clock' || kind === 'named date'),
      share: totalWeight(rightOn) / totalWeight(cases),
      hasLiteral: synthesis.hasLiteral(action),
      isRoute: toolsIn(action).join() === router,
      ignoresOrder: match.reads === 'effect',
    };
    const learned = learnSupport(rightOn, hypothesis.turnOn, terms, settings);
    const rule: Rule = { action, support: learned.support };
    if (action.kind === 'json') rule.layout = commonestLayout(rightOn);
    if (isSafetyCheck(hypothesis, learned.openText, cases, settings)) rule.safetyCheck = true;
    if (meaning) rule.meaning = meaning;
    if (hypothesis.prose) rule.prose = hypothesis.prose;
    rules[id] = rule;
    for (const [leaf, reaching] of leaves) {
      if (leaf.rule === id) leaf.confidence = leafConfidence(reaching, hypothesis, learned, models);
    }
  }
  const habits: Habits = { match, strays: answers.strays, plain: found.plain };
  if (match.reads === 'effect' && (!known || known.habits?.byKnowledge)) habits.byKnowledge = true;
  const reads = hypotheses.filter(({ action }) => match.reads === 'effect' && poolOf(toolsIn(action)).kind === 'read');
  if (reads.some((read) => answers.comesLate(read, cases))) habits.readsLate = true;
  return { program: { root, rules, models, ...(ranker && { ranker }), habits }, hypotheses };
}
