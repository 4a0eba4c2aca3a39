// Learns a rule's support from the cases that it is right on.
//
// A channel is *closed* if anything new in it is an alarm. Closing one is always safer, but turns away the rule's own novel
// cases. So a rule has an allowance of cases that it may lose, and closes channels, the most telling first, while that
// lasts. A channel of words that it cannot afford to close gets a tolerance. Any other is not checked.
import type { Support } from '../../runtime/core/chain/support.js';
import { append } from '../../runtime/core/group.js';
import type { Channel, Place } from '../../runtime/core/guard/channel.js';
import { isTextOf, MESSAGE_WORDS } from '../../runtime/core/guard/channel.js';
import { type Extent, observe } from '../../runtime/core/guard/observe.js';
import { own } from '../../runtime/core/json.js';
import type { EvaluationContext } from '../../runtime/core/messages/context.js';
import type { Turn } from '../../runtime/core/messages/message.js';
import type { Pool } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { totalWeight } from '../case.js';
import type { ChannelRecord } from './channels.js';
import { ChannelTally } from './channels.js';
import { clusterOf } from './cluster.js';
import { learnRanges } from './ranges.js';
import { learnWording } from './wording.js';

export interface LearnedSupport {
  support: Support;
  /** The cases that the support would turn away had their task not been seen. */
  turnedAway: Set<Case>;
  /** The channels that hold people's own words and not set phrases. */
  openText: Channel[];
}

export interface SupportTerms extends Pick<Pool, 'kind' | 'budget'> {
  /** Whether a trained model gives the rule its confidence, which then already falls on unfamiliar input. */
  trained: boolean;
  /** Whether its action reads the prompt's clock. */
  readsClock: boolean;
  /** The share of its chain's cases that the rule is right on. */
  share: number;
  /** Whether its action holds a value that no schema names, which may have been made from something in its cases. */
  hasLiteral: boolean;
  /** Whether it is one of many ways to call a tool that nearly every message leads to. */
  isRoute: boolean;
  /** Whether reads count by their effect, so that their order says nothing. */
  ignoresOrder: boolean;
}

/** A new field, a failure, a repeated call, a symbol, or a mark such as a negation is an alarm whatever that costs. */
function isAlwaysClosed(channel: Channel, { isRoute }: SupportTerms): boolean {
  const isAsked = isTextOf(channel, 'message') || isTextOf(channel, 'hole');
  if (channel.aspect === 'marks') return isAsked && !isRoute;
  if (channel.aspect === 'symbols') return isAsked && !isRoute;
  return ['fields', 'known fields', 'error', 'repeat', 'hour'].includes(channel.aspect);
}

const holdsValues = ({ channel }: ChannelRecord): boolean => channel.aspect === 'exact' || channel.aspect === 'day';

/**
 * A literal may be a rewording of any value that hardly varied while it was seen, such as one account's phone number. So
 * another value there is an alarm. In a place that most cases lack, few values are no sign of that. Days come slowly, and
 * a literal that was right on two of them is no rewording of the date.
 */
function isPinned(
  record: ChannelRecord,
  cases: Case[],
  { hasLiteral }: Pick<SupportTerms, 'hasLiteral'>,
  { support }: Settings,
): boolean {
  const { channel, known, filled } = record;
  const few = channel.aspect === 'day' ? 1 : support.fewValues;
  return hasLiteral && known.length <= few && filled >= support.leastShown * cases.length;
}

export function isLatestResult({ place }: Channel, { sinceMessage }: EvaluationContext): boolean {
  const origin = place?.origin;
  return origin?.kind === 'result' && sinceMessage.some(({ call }) => call.name === origin.tool);
}

/** A look-alike differs in the message's words, and a branch mostly turns on the newest results. */
function priorityOf(channel: Channel, cases: Case[]): 'first' | 'second' | 'last' {
  if (channel.name === MESSAGE_WORDS) return 'first';
  if (isTextOf(channel, 'reply') && channel.aspect === 'words') return 'second';
  return cases[0] && isLatestResult(channel, cases[0].context) ? 'second' : 'last';
}

const PRIORITIES = ['first', 'second', 'last'];

/** The weight of its own cases that a rule may lose. The smaller the budget, the more strictness is worth. */
function allowanceFor(cases: Case[], { kind, budget, trained }: SupportTerms, { support }: Settings): number {
  const isPlainRead = kind === 'read' && !trained;
  const share = isPlainRead
    ? support.strictnessCost.read
    : Math.min(support.strictnessCost[kind], support.strictnessByBudget / budget);
  return share * totalWeight(cases);
}

/** The share of new words that all but a few of the rule's own cases stay within. */
function toleranceOf({ novel }: ChannelRecord, cases: Case[], { support }: Settings): number {
  const fromLargest = [...novel.values()].sort((a, b) => b - a);
  return fromLargest[Math.floor((1 - support.openQuantile) * cases.length)] ?? fromLargest.at(-1) ?? 1;
}

function chooseChannels(records: ChannelRecord[], cases: Case[], terms: SupportTerms, settings: Settings) {
  const chosen = new Map<string, Support['channels'][string]>();
  const turnedAway = new Set<Case>();
  const close = ({ channel, known, novel }: ChannelRecord): void => {
    chosen.set(channel.name, { known, tolerance: 0 });
    for (const example of novel.keys()) turnedAway.add(example);
  };
  records.filter(({ channel }) => isAlwaysClosed(channel, terms)).forEach(close);
  records.filter((record) => holdsValues(record) && isPinned(record, cases, terms, settings)).forEach(close);

  const allowance = allowanceFor(cases, terms, settings);
  let left = allowance;
  const rank = ({ channel }: ChannelRecord): number => PRIORITIES.indexOf(priorityOf(channel, cases));
  const optional = records.filter((record) => !isAlwaysClosed(record.channel, terms) && !holdsValues(record));
  for (const record of optional.sort((a, b) => rank(a) - rank(b) || a.novelWeight - b.novelWeight)) {
    const { channel, known, novel, novelWeight, shown } = record;
    // Cases that another channel turns away already cost nothing more.
    const lost = totalWeight([...novel.keys()].filter((example) => !turnedAway.has(example)));
    const price = lost + (known.length > 1 ? settings.support.unseenCost : 0);
    const affordable = price <= left && novelWeight <= allowance;
    // Once the message's words are open, its pairs and names can only be new by chance. So can a channel that is mostly absent.
    const onOpenMessage = isTextOf(channel, 'message') && Boolean(chosen.get(MESSAGE_WORDS)?.tolerance);
    const pointless = terms.trained && (onOpenMessage || shown < settings.support.leastShown * cases.length);
    if (affordable && !pointless) {
      close(record);
      left -= price;
    } else if (channel.aspect === 'words') {
      const leftToModel = terms.trained && priorityOf(channel, cases) === 'last' && !isTextOf(channel, 'hole');
      if (!leftToModel && !isTextOf(channel, 'aside'))
        chosen.set(channel.name, { known, tolerance: toleranceOf(record, cases, settings) });
    }
  }
  return { channels: Object.fromEntries([...chosen].sort(([a], [b]) => (a < b ? -1 : 1))), turnedAway };
}

const DAY_MS = 86_400_000;

/** Until the prompt's clock has gone round once, every next hour is new, and that says nothing about the request. */
function hasSeenWholeDay(cases: Case[]): boolean {
  const times = cases.flatMap(({ context }) => context.prompt.clock?.getTime() ?? []);
  return Math.max(...times) - Math.min(...times) >= DAY_MS;
}

function toolsAlwaysCalled(cases: Case[]): string[] {
  const first = cases[0]?.context.tools ?? [];
  return first.filter((tool) => cases.every(({ context }) => context.tools.includes(tool))).sort();
}

/**
 * The guard of a read that the ranker chooses. A needless read costs only tokens, and the ranker has already weighed all that
 * the run holds. So it needs only arguments of a known form, no call that it would repeat, no new failure, and the values that
 * its literals were seen with.
 */
export function learnReadSupport(turns: Map<Case, Turn>, hasLiteral: boolean, settings: Settings): Support {
  const tally = new ChannelTally(settings);
  const matters = ({ aspect, place }: Channel): boolean =>
    aspect === 'error' ||
    aspect === 'repeat' ||
    place?.origin.kind === 'argument' ||
    (aspect === 'exact' && hasLiteral);
  const isAsked = ({ origin }: Place): boolean => hasLiteral && ['message', 'hole'].includes(origin.kind);
  for (const [example, turn] of turns) tally.add(example, observe(example.context, turn, isAsked), matters);
  const isClosed = (record: ChannelRecord): boolean =>
    !holdsValues(record) || isPinned(record, [...turns.keys()], { hasLiteral }, settings);
  const channels = tally
    .records()
    .filter(isClosed)
    .map(({ channel, known }) => [channel.name, { known, tolerance: 0 }]);
  return { channels: Object.fromEntries(channels), ranges: {}, after: [] };
}

/** `turnOn` gives the rule's own turn on a case, which may not be the model's very next one. */
export function learnSupport(
  cases: Case[],
  turnOn: (example: Case) => Turn,
  terms: SupportTerms,
  settings: Settings,
): LearnedSupport {
  const tally = new ChannelTally(settings);
  const numbers = new Map<string, Extent[]>();
  for (const example of cases) {
    const seen = observe(example.context, turnOn(example));
    tally.add(example, seen);
    for (const [name, extent] of seen.numbers) append(numbers, name, extent);
  }
  const unused: Channel['aspect'][] = terms.ignoresOrder ? ['path', 'fields'] : ['tools', 'known fields'];
  if (!terms.readsClock && !hasSeenWholeDay(cases)) unused.push('hour');
  const records = tally.records().filter(({ channel }) => !unused.includes(channel.aspect));
  const { channels, turnedAway } = chooseChannels(records, cases, terms, settings);
  const support: Support = {
    channels,
    ranges: learnRanges(numbers, terms.kind, settings),
    after: toolsAlwaysCalled(cases),
  };
  if (terms.kind === 'write' && !terms.isRoute)
    support.wording = learnWording(
      cases.map((example) => ({ ...example, turn: turnOn(example) })),
      terms.budget,
      settings,
    );

  // Where new words are no alarm, a rule that directly follows the message is held to the messages' meaning instead.
  const vectors = cases.flatMap(({ context }) => (context.vector && !context.latest.length ? [context.vector] : []));
  const needsMeaning = terms.kind !== 'read' || terms.share < settings.support.shareWithoutCluster;
  if (needsMeaning && own(channels, MESSAGE_WORDS)?.tolerance && vectors.length >= settings.cluster.leastCases) {
    support.cluster = clusterOf(vectors, settings);
  }

  const { openShare, openVocabulary } = settings.support;
  const isOpen = ({ channel, known, novelWeight }: ChannelRecord): boolean =>
    channel.aspect === 'words' && (novelWeight > openShare * totalWeight(cases) || known.length > openVocabulary);
  return { support, turnedAway, openText: records.filter(isOpen).map(({ channel }) => channel) };
}
