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

/** A feature, with the tasks that have shown it. Only whether those are too few, just enough or more matters. */
interface Sighting {
  feature: string;
  tasks: string[];
}

interface Column {
  channel: Channel;
  shown: number;
  sightings: Map<string, Sighting>;
  /** The cases that have a feature in the channel. */
  rows: { example: Case; features: Sighting[] }[];
}

/** These hold nobody's words, so one task is enough to make a feature known. */
function isStructural({ place, aspect }: Channel): boolean {
  return place === undefined || aspect === 'marks' || aspect === 'symbols' || aspect === 'exact';
}

const tasksNeeded = (channel: Channel, { tasksPerWord }: Settings): number =>
  isStructural(channel) ? 1 : tasksPerWord;

function recordOf({ channel, shown, sightings, rows }: Column, settings: Settings): ChannelRecord {
  const needed = tasksNeeded(channel, settings);
  const isRare = (feature: string): boolean => (sightings.get(feature)?.tasks.length ?? 0) <= needed;
  const isFresh = ({ feature }: Sighting): boolean => isRare(feature) && isRare(widerForm(channel, feature) ?? feature);
  const novel = new Map<Case, number>();
  for (const { example, features } of rows) {
    const fresh = features.filter(isFresh).length;
    if (fresh) novel.set(example, fresh / features.length);
  }
  const known = [...sightings.values()].flatMap(({ feature, tasks }) => (tasks.length >= needed ? [feature] : []));
  return { channel, known: known.sort(), shown, filled: rows.length, novel, novelWeight: totalWeight(novel.keys()) };
}

/** Takes observations one at a time, because all of a large rule's together would fill the daemon's memory. */
export class ChannelTally {
  readonly #columns = new Map<string, Column>();
  readonly #settings: Settings;

  constructor(settings: Settings) {
    this.#settings = settings;
  }

  add(example: Case, seen: Observation, matters: (channel: Channel) => boolean = () => true): void {
    for (const { channel, features } of seen.channels.values()) {
      if (!matters(channel)) continue;
      const column = obtain(this.#columns, channel.name, () => ({ channel, shown: 0, sightings: new Map(), rows: [] }));
      const needed = tasksNeeded(channel, this.#settings);
      const sight = (feature: string): Sighting => {
        const sighting = obtain(column.sightings, feature, (): Sighting => ({ feature, tasks: [example.task] }));
        if (sighting.tasks.length <= needed && !sighting.tasks.includes(example.task))
          sighting.tasks.push(example.task);
        return sighting;
      };
      column.shown += 1;
      if (features.size) column.rows.push({ example, features: [...features].map(sight) });
    }
  }

  records(): ChannelRecord[] {
    return Array.from(this.#columns.values(), (column) => recordOf(column, this.#settings));
  }
}
