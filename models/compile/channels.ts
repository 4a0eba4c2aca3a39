// Estimates, for each channel of a rule's input, how often a request that the rule is right on will show something new.
//
// The estimate is leave-one-task-out, as in Good–Turing: a case counts as novel if it has a feature that would be unknown
// had its own task not been seen.
import type { Channel } from '../../runtime/core/guard/channel.js';
import { observe } from '../../runtime/core/guard/observe.js';
import { memoize, obtain } from '../../runtime/core/memo.js';
import type { Settings } from '../../runtime/core/settings.js';
import type { Case } from '../case.js';
import { totalWeight } from '../case.js';
import { interner } from '../intern.js';

export interface ChannelRecord {
  channel: Channel;
  /** The features that enough tasks have shown. */
  known: string[];
  /** How many cases have the channel at all. */
  shown: number;
  /** The novel cases, each with the share of its features that would be new. */
  novel: Map<Case, number>;
  /** The weight of the novel cases, which is what making anything new an alarm would cost. */
  novelWeight: number;
}

interface SeenChannel {
  channel: Channel;
  features: string[];
}

const sharedChannel = interner<SeenChannel>();

/** It is the same in every fold, and many cases show the same, so it is kept and shared. */
export const observationOf = memoize(({ context, turn }: Case) => {
  const { channels, numbers } = observe(context, turn);
  const seen = Array.from(channels.values(), ({ channel, features }) => {
    const list = [...features];
    return sharedChannel(`${channel.name}\n${list.join('\n')}\n${list.length}`, { channel, features: list });
  });
  return { channels: seen, numbers };
});

/** These hold nothing personal and nothing accidental, so one task is enough to make a feature known. */
function isStructural({ place, aspect }: Channel): boolean {
  return place === undefined || aspect === 'marks';
}

function recordOf(channel: Channel, rows: { example: Case; features: string[] }[], settings: Settings): ChannelRecord {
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
  const novel = new Map<Case, number>();
  for (const { example, features } of rows) {
    const fresh = features.filter((feature) => (tasksOf.get(feature)?.length ?? 0) <= needed).length;
    if (fresh) novel.set(example, fresh / features.length);
  }
  const known = [...tasksOf].flatMap(([feature, tasks]) => (tasks.length >= needed ? [feature] : [])).sort();
  return { channel, known, shown: rows.length, novel, novelWeight: totalWeight(novel.keys()) };
}

export function channelRecords(cases: Case[], settings: Settings): ChannelRecord[] {
  const byName = new Map<string, { channel: Channel; rows: { example: Case; features: string[] }[] }>();
  for (const example of cases) {
    for (const { channel, features } of observationOf(example).channels) {
      obtain(byName, channel.name, () => ({ channel, rows: [] })).rows.push({ example, features });
    }
  }
  return Array.from(byName.values(), ({ channel, rows }) => recordOf(channel, rows, settings));
}
