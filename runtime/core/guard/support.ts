// Checks a request against a rule's support: is all of the input inside what the rule has been right on?

import type { Support } from '../chain/support.js';
import { similarityTo } from '../chain/support.js';
import { positions, unpack } from '../inference/packed.js';
import { own } from '../json.js';
import { oppositesOf } from '../languages/english.js';
import type { EvaluationContext } from '../messages/context.js';
import type { Turn } from '../messages/message.js';
import type { Channel, Place, RunAspect } from './channel.js';
import { isTextOf, MESSAGE_WORDS, numbersIn, TEXT_ASPECTS, textChannel, widerForm } from './channel.js';
import type { Exit } from './check.js';
import { deopt } from './check.js';
import type { Observation } from './observe.js';
import { boundValuesOf, observe } from './observe.js';
import { strangeIn } from './wording.js';

/** Where several channels object, the reason that stands first here is the one given. */
export const SUPPORT_REASONS = {
  'tool-error': deopt('input differs', 'A tool failed'),
  'repeated-call': deopt('policy', 'The run already made this very call, which the model does not do here'),
  'new-field': deopt('input differs', 'A result has fields that this step has not been right on'),
  'new-words': deopt('input differs', 'A message has wording that this step has not been right on'),
  'new-context': deopt('input differs', 'What fills the system prompt has content this step has not been right on'),
  'new-path': deopt('input differs', 'The run came here by calls that this step has not been right after'),
  'new-value': deopt('input differs', 'A result or an argument has a value that this step has not been right on'),
  'out-of-range': deopt('input differs', 'A number lies outside the range that this step has been right on'),
  'far-from-cluster': deopt('input differs', "The message's embedding lies outside this step's cluster"),
};

type Objection = Exit<keyof typeof SUPPORT_REASONS>;

const PRECEDENCE = Object.keys(SUPPORT_REASONS);
const FEATURES_SHOWN = 4;
const LONGEST_DETAIL = 200;

const REASON_BY_ASPECT: Record<RunAspect, Objection['reason']> = {
  error: 'tool-error',
  repeat: 'repeated-call',
  fields: 'new-field',
  'earlier fields': 'new-field',
  'known fields': 'new-field',
  path: 'new-path',
  tools: 'new-path',
  hour: 'new-context',
  day: 'new-context',
};

function reasonOf(channel: Channel): Objection['reason'] {
  if (!channel.place) return REASON_BY_ASPECT[channel.aspect];
  const isSaid = (['message', 'earlier messages', 'reply', 'aside'] as const).some((kind) => isTextOf(channel, kind));
  if (isSaid) return 'new-words';
  return isTextOf(channel, 'hole') ? 'new-context' : 'new-value';
}

/** Whether a support holds the running text at this place to anything. */
export function checksTextAt({ channels, ranges }: Support, place: Place): boolean {
  if (TEXT_ASPECTS.some((aspect) => own(channels, textChannel(place, aspect).name))) return true;
  const prefix = numbersIn(place);
  return Object.keys(ranges).some((name) => name.startsWith(prefix));
}

function checkChannels(support: Support, seen: Observation): Objection | undefined {
  const objections: Objection[] = [];
  for (const { channel, features } of seen.channels.values()) {
    const learned = own(support.channels, channel.name);
    if (!learned) continue;
    const known = positions(learned.known);
    const unknown = [...features].filter(
      (feature) => !known.has(feature) && !known.has(widerForm(channel, feature) ?? feature),
    );
    if (!unknown.length) continue;
    const share = unknown.length / features.size;
    const isMessage = channel.name === MESSAGE_WORDS;
    const opposed = isMessage && unknown.some((word) => oppositesOf(word).some((opposite) => known.has(opposite)));
    if (share <= learned.tolerance && !opposed) continue;
    const detail = `${channel.name}: ${unknown.slice(0, FEATURES_SHOWN).join(', ')}`;
    objections.push({ reason: reasonOf(channel), detail: detail.slice(0, LONGEST_DETAIL) });
  }
  objections.sort((a, b) => PRECEDENCE.indexOf(a.reason) - PRECEDENCE.indexOf(b.reason));
  return objections[0];
}

function checkWording({ wording }: Support, context: EvaluationContext, turn: Turn): Objection | undefined {
  if (!wording) return undefined;
  const bound = boundValuesOf(context, turn);
  const texts = [
    { name: 'message', learned: wording.message, passage: context.message },
    { name: 'reply', learned: wording.reply, passage: context.answeredReply ?? { text: '' } },
  ];
  for (const { name, learned, passage } of texts) {
    const strange = learned && strangeIn(learned, passage, bound);
    if (!strange) continue;
    const detail = `${name}: phrases: ${strange.slice(0, FEATURES_SHOWN).join(', ')}`;
    return { reason: 'new-words', detail: detail.slice(0, LONGEST_DETAIL) };
  }
  return undefined;
}

function checkEarlierCalls({ after }: Support, context: EvaluationContext): Objection | undefined {
  const skipped = after.find((tool) => !context.tools.includes(tool));
  return skipped === undefined ? undefined : { reason: 'new-path', detail: `${skipped} was not called` };
}

function checkRanges({ ranges }: Support, seen: Observation): Objection | undefined {
  for (const [name, extent] of seen.numbers) {
    const [low, high] = own(ranges, name) ?? [-Infinity, Infinity];
    if (extent.low >= low && extent.high <= high) continue;
    const outside = extent.low < low ? extent.low : extent.high;
    return { reason: 'out-of-range', detail: `${name}: ${outside} is not in ${low}…${high}` };
  }
  return undefined;
}

function checkCluster({ cluster }: Support, context: EvaluationContext): Objection | undefined {
  if (!cluster) return undefined;
  const vector = context.embedding();
  const similarity = vector ? similarityTo(cluster.centres.map(unpack), vector) : -1;
  if (similarity >= cluster.similarity) return undefined;
  return { reason: 'far-from-cluster', detail: `similarity ${similarity.toFixed(2)}` };
}

/** Why the rule may not answer, if it may not. */
export function checkSupport(support: Support, context: EvaluationContext, turn: Turn): Objection | undefined {
  const seen = observe(context, turn, (place) => checksTextAt(support, place));
  return (
    checkChannels(support, seen) ??
    checkWording(support, context, turn) ??
    checkEarlierCalls(support, context) ??
    checkRanges(support, seen) ??
    checkCluster(support, context)
  );
}
