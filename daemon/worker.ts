// The entry of the thread in which the daemon's process compiles.
import type { Environment } from '../runtime/core/environment.js';
import { SYSTEM } from '../runtime/shim/system.js';
import { type CompileJob, type CompileResult, runJob } from './compile/job.js';
import { keepHeapSmall } from './heap.js';
import { openStore, type Place } from './store/open.js';

export interface WorkerTask {
  place: Place;
  settings: Environment['settings'];
  job: CompileJob;
}

keepHeapSmall();

export default async function work({ place, settings, job }: WorkerTask): Promise<CompileResult> {
  const store = await openStore(place, { ...SYSTEM, settings });
  try {
    return await runJob(store, job);
  } finally {
    await store.destroy();
  }
}
