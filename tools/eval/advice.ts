// The changes that would save most. Each step that was not saved counts towards at most one of them, by its cost.

import type { Config } from '../../runtime/core/config.js';
import { shapeOf, toolsOf } from '../../runtime/core/messages/identity.js';
import { type Policy, policyFor, poolOf } from '../../runtime/core/policy.js';
import { percent } from '../text/numbers.js';
import { type Cause, placeOf } from './causes.js';
import { type Costed, sum } from './costs.js';
import { groups } from './groups.js';
import type { Played } from './replay.js';
import { isSaved, lastQuarterOf } from './score.js';

type Step = Played & Costed;

export interface Advice {
  change: Change;
  steps: number;
  /** The share of the whole bill that those steps make. It is the most that the change could save. */
  share: number;
  text: string;
  command: string;
}

export interface Replayed {
  runs: Step[][];
  causes: Map<Played, Cause>;
  config: Config;
  /** Spells out a command on the same log. `eval` keeps the flags that it was given. */
  commandFor(name: string, ...flags: string[]): string;
}

const MOST_ADVICE = 3;
/** A change that could save less of the bill is not worth a line. */
const LEAST_SHARE = 0.005;
/** A larger budget than this is not suggested. */
const LOOSE_BUDGET = 0.05;

/** Where the dearest of these steps are, in words. */
function dearest(steps: Step[]): string {
  const billOf = (alike: Step[]): number => sum(alike.map(({ bill }) => bill));
  const [[step] = []] = [...groups(steps, placeOf).values()].sort((a, b) => billOf(b) - billOf(a));
  return step ? `${step.at} → ${shapeOf(step.turn)}` : '';
}

interface Suggestion {
  text(steps: Step[]): string;
  command: [name: string, ...flags: string[]];
  /** Further flags, which depend on the steps. */
  flags?(steps: Step[], config: Config): string[];
}

const policyAt = ({ run }: Step, config: Config): Policy => policyFor(config, run.agent ?? '', run.tools);

const CHANGES = {
  'allow-writes': {
    text: (steps) =>
      `Allow writes: ${[...new Set(steps.flatMap(({ turn }) => toolsOf(turn)))].join(', ')}. In use, \`wellworn allow\` does that for one tool.`,
    command: ['eval', '--allow-writes'],
  },
  'warm-start': {
    text: () => 'Start warm. These steps were served only after a warm-up, which importing the log shortens.',
    command: ['import'],
  },
  'larger-budget': {
    text: (steps) =>
      `Accept up to ${percent(LOOSE_BUDGET)} wrong steps, which takes less evidence. Most is at: ${dearest(steps)}.`,
    command: ['eval'],
    // A budget for all kinds would lower that of declared reads.
    flags: (steps, config) =>
      [...new Set(steps.map((step) => poolOf(policyAt(step, config), toolsOf(step.turn)).kind))].flatMap((kind) => [
        '--budget',
        `${kind}=${percent(LOOSE_BUDGET)}`,
      ]),
  },
  'more-runs': {
    text: (steps) => `Replay a longer log. This one has too little evidence, above all at: ${dearest(steps)}.`,
    command: ['eval', '--cause', 'little-evidence'],
  },
  'firmer-prompt': {
    text: (steps) => `Make the prompt firmer where the model answers like requests in several ways: ${dearest(steps)}.`,
    command: ['eval', '--cause', 'model-varies'],
  },
  'fixed-wording': {
    text: (steps) => `Ask for a label or a set wording where the model writes free text: ${dearest(steps)}.`,
    command: ['eval', '--cause', 'free-text'],
  },
  'explicit-input': {
    text: (steps) =>
      `Put what the model decides by into a field of a result, where no chain derives its choice: ${dearest(steps)}.`,
    command: ['eval', '--cause', 'no-operator'],
  },
  'servable-requests': {
    text: (steps) => {
      const [commonest] = groups(steps, ({ declined = 'content other than text' }) => declined).keys();
      return `Send requests that can be served. Most were declined for this: ${commonest}.`;
    },
    command: ['eval', '--cause', 'other'],
  },
} satisfies Record<string, Suggestion>;

export type Change = keyof typeof CHANGES;

const BY_CAUSE: Partial<Record<Cause, Change>> = {
  'model-varies': 'firmer-prompt',
  'free-text': 'fixed-wording',
  'no-operator': 'explicit-input',
};

/** The places at which this held for most steps by the end of the log. */
function placesWhere(runs: Step[][], holds: (step: Step) => boolean): Set<string> {
  const late = [...groups(lastQuarterOf(runs).flat(), placeOf)];
  return new Set(late.flatMap(([place, steps]) => (2 * steps.filter(holds).length > steps.length ? place : [])));
}

export function adviceFor({ runs, causes, config, commandFor }: Replayed): Advice[] {
  const warm = placesWhere(runs, isSaved);
  const forbidden = placesWhere(runs, ({ reason }) => reason === 'not-allowed');
  const changeFor = (step: Step): Change | undefined => {
    const cause = causes.get(step);
    if (step.reason === 'declined') return 'servable-requests';
    if (cause !== 'little-evidence' && step.reason !== 'not-allowed') return cause && BY_CAUSE[cause];
    const policy = policyAt(step, config);
    const tools = toolsOf(step.turn);
    // The flag does not lift a ban on one tool.
    if (step.reason === 'not-allowed')
      return policy.serveWrites || tools.some((tool) => policy.tool(tool).serve === false) ? undefined : 'allow-writes';
    if (warm.has(placeOf(step))) return 'warm-start';
    // More evidence alone would not have served it.
    if (forbidden.has(placeOf(step))) return undefined;
    // The flag does not change a tool's own budget either.
    const canLoosen = tools.every((tool) => policy.tool(tool).budget === undefined);
    return canLoosen && poolOf(policy, tools).budget < LOOSE_BUDGET ? 'larger-budget' : 'more-runs';
  };
  const all = runs.flat();
  const total = sum(all.map(({ bill }) => bill));
  const byChange = groups(all, (step) => changeFor(step) ?? '');
  return (Object.entries(CHANGES) as [Change, Suggestion][])
    .map(([change, { text, command, flags }]) => {
      const steps = byChange.get(change) ?? [];
      const share = total ? sum(steps.map(({ bill }) => bill)) / total : 0;
      return {
        change,
        steps: steps.length,
        share,
        text: text(steps),
        command: commandFor(...command, ...(flags?.(steps, config) ?? [])),
      };
    })
    .filter(({ share }) => share >= LEAST_SHARE)
    .sort((a, b) => b.share - a.share)
    .slice(0, MOST_ADVICE);
}
