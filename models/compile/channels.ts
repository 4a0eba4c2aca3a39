// Estimates, for each channel of a rule's input, how often a request that the rule is right on will show something new.
//
// The estimate is leave-one-task-out, as in Good–Turing: a case counts as novel if it has a feature that would be unknown
// had its own task not been seen.
import type { Channel } from '../../runtime/core/guard/channel.js';
import { widerForm } from '../../runtime/core/guard/channel.js';
import type { Observation } from '../../runtime/core/guard/observe.js';
import { obtain } from '../../runtime/core/memo.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { totalWeight } from '../case.js';

export interface ChannelRecord {
  channel: Channel;
  /** The features that enough tasks have shown. */
  known: string[];
  /** How many cases have the channel at all. */
  shown: number;
  /** How many have a feature in it. */
  filled: number;
  /** The novel cases, each with the share of its features that would be new. */
  novel: Map<Case, number>;
  /** The weight of the novel cases, which is what making anything new an alarm would cost. */
  novelWeight: number;
}

/** A case, and what the guard sees in it. */
export interface Observed {
  example: Case;
  seen: Observation;
}

type Row = { example: Case; features: ReadonlySet<string> };

/** These hold nobody's words, so one task is enough to make a feature known. */
function isStructural({ place, aspect }: Channel): boolean {
  return place === undefined || aspect === 'marks' || aspect === 'symbols' || aspect === 'exact';
}

function recordOf(channel: Channel, rows: Row[], settings: Settings): ChannelRecord {
  const needed = isStructural(channel) ? 1 : settings.tasksPerWord;
  // Only whether a feature has too few tasks, just enough or more matters, so counting stops there.
  const tasksOf = new Map<string, string[]>();
  for (const { example, features } of rows) {
    for (const feature of features) {
      const tasks = tasksOf.get(feature);
      if (!tasks) tasksOf.set(feature, [example.task]);
      else if (tasks.length <= needed && !tasks.includes(example.task)) tasks.push(example.task);
    }
  }
  const isRare = (feature: string): boolean => (tasksOf.get(feature)?.length ?? 0) <= needed;
  const novel = new Map<Case, number>();
  for (const { example, features } of rows) {
    let fresh = 0;
    for (const feature of features) if (isRare(feature) && isRare(widerForm(channel, feature) ?? feature)) fresh += 1;
    if (fresh) novel.set(example, fresh / features.size);
  }
  const known = [...tasksOf].flatMap(([feature, tasks]) => (tasks.length >= needed ? [feature] : [])).sort();
  return {
    channel,
    known,
    shown: rows.length,
    filled: rows.filter(({ features }) => features.size).length,
    novel,
    novelWeight: totalWeight(novel.keys()),
  };
}

export function channelRecords(observed: Observed[], settings: Settings): ChannelRecord[] {
  const byName = new Map<string, { channel: Channel; rows: Row[] }>();
  for (const { example, seen } of observed) {
    for (const { channel, features } of seen.channels.values()) {
      obtain(byName, channel.name, () => ({ channel, rows: [] })).rows.push({ example, features });
    }
  }
  return Array.from(byName.values(), ({ channel, rows }) => recordOf(channel, rows, settings));
}
