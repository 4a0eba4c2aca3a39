// Compiles a chain: tests its program on the cases that are new, and then fits one to all of them.

import type { Program } from '../../runtime/core/chain/chain.js';
import type { Match } from '../../runtime/core/config.js';
import type { Json } from '../../runtime/core/json.js';
import { own } from '../../runtime/core/json.js';
import type { VectorOf } from '../../runtime/core/meaning/meaning.js';
import type { Terms } from '../../runtime/core/messages/agreement.js';
import { EXACT } from '../../runtime/core/messages/agreement.js';
import type { Anchor } from '../../runtime/core/messages/anchor.js';
import type { Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { wordsOf } from '../../runtime/core/text/tokens.js';
import type { Case } from '../case.js';
import { totalWeight } from '../case.js';
import type { Evidence } from '../certification/evidence.js';
import { lastTested, NO_EVIDENCE } from '../certification/evidence.js';
import type { ProseTerms } from '../replies/fields.js';
import { FieldLearner } from '../replies/fields.js';
import { ReplyLearner } from '../replies/hypotheses.js';
import { Synthesis } from '../synthesis/synthesis.js';
import { sharedFeatures } from '../training/descent.js';
import { correct } from './corrections.js';
import { carriedOver, withDoubtsNoted, withPredictions } from './evidence.js';
import type { Learners } from './program.js';
import { fitProgram } from './program.js';
import { boundedSample } from './sample.js';
import { progressAtFit } from './schedule.js';

export interface Compiled {
  program: Program;
  evidence: Evidence;
}

/** All that one chain is compiled from. */
export interface TrainingSet {
  anchor: Anchor;
  /** The oldest first. */
  cases: Case[];
  /** What earlier versions of the agent did at this anchor. It is learned from, and is no evidence. */
  inherited?: Case[];
  /** The values that the tools' schemas name. */
  listed: Set<Json>;
  poolOf(tools: string[]): Pool;
  /** By default, only the very same turn is right. */
  match?: Match;
  /** By default, no argument of a call is prose. */
  isProse?: ProseTerms['isProse'];
  /** Gives the embedding of a reply's clause, for the texts that `clausesToEmbed` names. */
  vectorOf?: VectorOf;
  /** The program in force, or else the neighbouring version's. */
  last?: Compiled;
  /** A program whose actions are tried first if there is no `last`. */
  known?: Program;
  now?: number;
}

/** Whether the messages are open text. Where nearly every word recurs, words alone tell them apart. */
export function needsEmbeddings(cases: Case[], settings: Settings): boolean {
  const { casesForEmbedding, openShare } = settings.classifier;
  const shared = new Set(sharedFeatures(cases, ({ context }) => wordsOf(context.message), settings.tasksPerWord));
  const novel = cases.filter(({ context }) => [...wordsOf(context.message)].some((word) => !shared.has(word)));
  return cases.length >= casesForEmbedding && novel.length > openShare * cases.length;
}

/** The clauses of replies whose embeddings a fit will ask for. */
export function clausesToEmbed(cases: Case[], settings: Settings, prose?: ProseTerms): string[] {
  const inFields = prose ? new FieldLearner(cases, prose, () => undefined, settings).textsToEmbed(cases) : [];
  return [...new ReplyLearner(cases, () => undefined, settings).textsToEmbed(cases), ...inFields];
}

/** `cases` have all been predicted by the last program, if there is one. */
function fitted(cases: Case[], last: Compiled | undefined, training: TrainingSet, learners: Learners): Compiled {
  const { synthesis } = learners;
  const { settings } = synthesis;
  const { inherited = [], now = 0 } = training;
  const before = withDoubtsNoted(last?.evidence ?? NO_EVIDENCE, inherited, settings);
  const disowned = new Set(before.disowned);
  const learnable = [...inherited.filter(({ seq }) => !disowned.has(seq)), ...cases];
  synthesis.startFrom(last?.program ?? training.known);
  const { program, hypotheses } = fitProgram(boundedSample(learnable, settings), learners);
  const earlier = last?.program ?? training.known;
  if (program.habits?.match.reads === 'effect' && (!earlier || earlier.habits?.byKnowledge))
    program.habits.byKnowledge = true;
  const members = hypotheses.map(({ id, explains }) => [id, learnable.filter(explains).map(({ seq }) => seq)]);
  const evidence: Evidence = {
    points: last ? correct(program, carriedOver(before.points, cases, last.program, program, settings), settings) : [],
    undecided: before.undecided?.filter(({ point }) => own(program.rules, point.step)),
    members: Object.fromEntries(members),
    through: Math.max(cases.at(-1)?.seq ?? 0, lastTested(before)),
    disowned: inherited.map(({ seq }) => seq).filter((seq) => disowned.has(seq)),
    progress: progressAtFit(before.progress, { cases: learnable.length, steps: totalWeight(learnable) }, now),
  };
  return { program, evidence };
}

/**
 * Cases that come in bulk, as from a log, are taken in stages of growing size, as if they had come one by one. Each stage is
 * predicted by a program fitted on those before it.
 */
export function compile(training: TrainingSet, settings: Settings): Compiled {
  const { anchor, cases, inherited = [], listed, poolOf, match = EXACT, vectorOf = () => undefined } = training;
  const terms: Terms = { match, kindOf: (tools) => poolOf(tools).kind };
  const replies =
    match.replies === 'meaning' ? new ReplyLearner([...inherited, ...cases], vectorOf, settings) : undefined;
  const { isProse = () => false } = training;
  const fields = replies && new FieldLearner([...inherited, ...cases], { listed, isProse }, vectorOf, settings);
  const learners = { synthesis: new Synthesis(anchor, listed, settings, terms), replies, fields, poolOf };
  let { last } = training;
  const tested = last ? lastTested(last.evidence) : 0;
  let taken = cases.filter(({ seq }) => seq <= tested).length;
  do {
    const stage = Math.max(settings.hotCount, Math.ceil(settings.fits.stageGrowth * (taken + inherited.length)));
    // A last stage that would be small is taken with this one.
    taken = taken + 1.5 * stage < cases.length ? taken + stage : cases.length;
    const seen = cases.slice(0, taken);
    last &&= { ...last, evidence: withPredictions(last.evidence, last.program, seen, { terms, vectorOf, settings }) };
    last = fitted(seen, last, training, learners);
  } while (taken < cases.length);
  return last;
}
