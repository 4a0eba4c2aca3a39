// Gathers a pool's trials into runs, which are taken to be independent of each other.

import type { Trial } from './trial.js';

/** However few tasks there are, one that comes twice in a row is no new draw from them. */
const LEAST_GAP = 2;

/** A read that is predicted at several steps of a run would be served at one of them, if at any. */
function withReadsOnce(trials: Trial[]): Trial[] {
  const kept: Trial[] = [];
  const places = new Map<string, number>();
  for (const trial of trials) {
    const key = `${trial.run} ${trial.reads}`;
    const place = trial.reads === undefined ? undefined : places.get(key);
    const earlier = place === undefined ? undefined : kept[place];
    if (place === undefined || !earlier) places.set(key, kept.push(trial) - 1);
    else {
      const { chance, leastChance } = trial.chance < earlier.chance ? trial : earlier;
      kept[place] = { ...(trial.score > earlier.score ? trial : earlier), chance, leastChance };
    }
  }
  return kept;
}

/**
 * The steps of a run miss together, and so do the repeats of a task that comes in a burst. So a task is a new run only when
 * it returns after as many other runs as half of all the tasks seen, which is how a task that is drawn afresh does.
 * `trials` have the oldest first.
 */
export function runsOf(trials: Trial[]): Trial[][] {
  const runs: Trial[][] = [];
  const byName = new Map<string, Trial[]>();
  const byTask = new Map<string, { run: Trial[]; at: number }>();
  for (const trial of withReadsOnce(trials)) {
    let run = byName.get(trial.run);
    if (!run) {
      const last = byTask.get(trial.task);
      const isRepeat = last !== undefined && byName.size - last.at < Math.max(LEAST_GAP, byTask.size / 2);
      run = isRepeat ? last.run : [];
      if (!isRepeat) runs.push(run);
      byTask.set(trial.task, { run, at: byName.size });
      byName.set(trial.run, run);
    }
    run.push(trial);
  }
  return runs;
}
