// Runs exported code under the shim's own guard. The code chooses a step and fills in its values. The guard then judges
// that step as a chain of one rule, so a check that is added to the guard holds for exported code too.

import type { ChainEntry, VersionEntry } from '../core/chain/catalog.js';
import type { Program, Rule } from '../core/chain/chain.js';
import type { Support } from '../core/chain/support.js';
import { type Config, configSchema } from '../core/config.js';
import { isExit } from '../core/guard/check.js';
import type { Decision } from '../core/guard/decide.js';
import { frozenEmbedder } from '../core/guard/embedding.js';
import { decideFrozen, sourceFor } from '../core/guard/frozen.js';
import type { TryEmbed } from '../core/guard/guarded-step.js';
import { BRANCH } from '../core/guard/predict.js';
import type { Trace } from '../core/guard/trace.js';
import { own } from '../core/json.js';
import { memoize } from '../core/memo.js';
import { anchorName } from '../core/messages/anchor.js';
import { EvaluationContext, promptInput } from '../core/messages/context.js';
import { Evaluator } from '../core/operators/index.js';
import { SETTINGS } from '../core/settings.js';
import type { ChatMessage } from '../protocols/chat.js';
import { learnedSchema } from './learned.js';
import { type Host, hostOf, type PathOptions, type PathResult, runToEnd, type Stop } from './loop.js';
import { actionOf, Run, stepOf } from './run.js';
import type { Choice, Guard, Step, StepFunction } from './step.js';

export type ChoiceFor<Tools> = Choice<Run<Tools>>;

export interface Path<Tools> {
  /** By anchor: `opening`, `message` or `after TOOL`. */
  chains: Record<string, (run: Run<Tools>) => ChoiceFor<Tools>>;
  /** The keys of config.json that say what may be served. */
  policy: object;
  learned: object;
}

interface Loaded {
  version: VersionEntry;
  programs: Record<string, Program>;
  config: Config;
}

type Proposal = { step: Step; confidence: number };

const readLearned = memoize((learned: object) => learnedSchema.parse(learned));
const readPolicy = memoize((policy: object) => configSchema.parse(policy));

/** Lets a classifier or the forests choose. A step's code runs only if the model asks about that step. */
function chosenByModel<R>(
  { among, classifier }: Extract<Choice<R>, { among: object }>,
  program: Program,
  context: EvaluationContext,
  run: R,
): { take: StepFunction<R>; confidence: number } | Stop {
  const rules = Object.entries(program.rules).map(([id, rule]): [string, Rule] => {
    const write = own(among, id);
    const get = () => actionOf(write ? stepOf(write, run) : { reason: 'no-branch' });
    return [id, Object.defineProperty({ ...rule }, 'action', { get })];
  });
  const root = classifier === undefined ? { kind: 'vote' as const } : { kind: 'class' as const, model: classifier };
  const voting = { ...program, root, rules: Object.fromEntries(rules) };
  const chosen = BRANCH.run({ program: voting, context, settings: SETTINGS });
  if (isExit(chosen)) return chosen;
  const take = own(among, chosen.rule);
  return take ? { take, confidence: chosen.confidence } : { reason: 'no-branch' };
}

function propose<Tools>(
  chain: Path<Tools>['chains'][string],
  program: Program,
  context: EvaluationContext,
  tools: string[],
): Proposal | Stop {
  const choosing = new Run<Tools>(new Evaluator(context, program.models), tools);
  const choice = chain(choosing);
  const chosen = 'among' in choice ? chosenByModel(choice, program, context, choosing) : choice;
  if ('reason' in chosen) return chosen;
  // A new evaluator notes the doubts of only those trained models that gave this step its values.
  const evaluator = new Evaluator(context, program.models);
  const step = stepOf(chosen.take, new Run<Tools>(evaluator, tools));
  if ('reason' in step) return step;
  let { confidence } = chosen;
  for (const certainty of evaluator.certainty.values()) confidence *= certainty;
  return { step, confidence };
}

/** What a step's named checks demand. `learned` holds the vocabularies that `familiarInput` stands for. */
function demandsOf(guards: Guard[], learned: Support): { support: Support; threshold: number } | Stop {
  const support: Support = { channels: {}, ranges: {}, after: [] };
  let threshold = 0;
  for (const guard of guards) {
    if (guard.kind === 'never') return guard.stop;
    if (guard.kind === 'familiar') Object.assign(support, { ...learned, ranges: support.ranges, after: support.after });
    if (guard.kind === 'after') support.after.push(...guard.tools);
    if (guard.kind === 'range') support.ranges[guard.name] = guard.range;
    if (guard.kind === 'confidence') threshold = Math.max(threshold, guard.threshold);
  }
  return { support, threshold };
}

/** The chains as they are with the proposed step as all that this chain does. */
function withOnly({ step, confidence }: Proposal, loaded: Loaded, anchor: string, entry: ChainEntry): Loaded | Stop {
  const { version, programs, config } = loaded;
  const program = own(programs, entry.id);
  const rule = own(program?.rules, step.id);
  const standing = own(entry.steps, step.id);
  if (!program || !rule || !standing) return { reason: 'young-step', detail: `nothing was learned of step ${step.id}` };
  const demands = demandsOf(step.guards, rule.support);
  if ('reason' in demands) return demands;
  const { support, threshold } = demands;
  const root = { kind: 'rule' as const, rule: step.id, confidence };
  const rules = { [step.id]: { ...rule, action: actionOf(step), support } };
  const steps = { [step.id]: { ...standing, threshold } };
  return {
    version: { ...version, chains: { ...version.chains, [anchor]: { ...entry, steps } } },
    programs: { ...programs, [entry.id]: { ...program, root, rules } },
    config,
  };
}

async function decide<Tools>(
  { chains }: Path<Tools>,
  loaded: Loaded,
  trace: Trace,
  embed: TryEmbed,
): Promise<Decision | Stop> {
  // The learned programs have no branches, so all that the guard does with them is to find the run's chain.
  const found = await decideFrozen(trace, sourceFor(loaded, trace), embed, SETTINGS);
  const anchor = anchorName(trace.anchor);
  const program = own(loaded.programs, found.chain?.id ?? '');
  const chain = own(chains, anchor);
  if (found.reason !== 'no-branch' || !found.chain || !program || !chain) return found;

  const context = new EvaluationContext(promptInput(loaded.version.template, trace.prompt), trace.messages);
  const tools = trace.request.tools.map(({ name }) => name);
  let proposal = propose(chain, program, context, tools);
  if (context.wantsVector) {
    context.vector = await embed(context.message.text, undefined, program.embeddingModel);
    proposal = context.vector ? propose(chain, program, context, tools) : { reason: 'no-embedding' };
  }
  const judged = 'reason' in proposal ? proposal : withOnly(proposal, loaded, anchor, found.chain);
  return 'reason' in judged ? judged : decideFrozen(trace, sourceFor(judged, trace), embed, SETTINGS);
}

/** Follows a path with a host that makes the calls elsewhere, as a workflow does with its activities. */
export async function followOn<Tools, Answer>(
  host: Host,
  path: Path<Tools>,
  input: string | readonly ChatMessage[],
  options: PathOptions<Answer>,
): Promise<PathResult<Answer>> {
  const { agent: version, tools, programs } = readLearned(path.learned);
  const loaded = { version, programs, config: readPolicy(path.policy) };
  const embed = frozenEmbedder(options.embed, SETTINGS);
  return runToEnd({ version, tools, decide: (trace) => decide(path, loaded, trace, embed) }, input, host, options);
}

export function follow<Tools extends object, Answer>(
  path: Path<Tools>,
  input: string | readonly ChatMessage[],
  tools: Tools,
  options: PathOptions<Answer>,
): Promise<PathResult<Answer>> {
  return followOn(hostOf(tools), path, input, options);
}
