// Puts the shim together.

import { AsyncLocalStorage } from 'node:async_hooks';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Environment } from '../core/environment.js';
import { Audits } from '../core/guard/audits.js';
import { embedWithin, frozenEmbedder } from '../core/guard/embedding.js';
import type { Embed } from '../core/guard/guarded-step.js';
import { Memory } from '../core/guard/memory.js';
import { CallIds } from '../core/messages/call-ids.js';
import type { Redact } from '../core/messages/redact.js';
import { homeAt, prepareHome } from './home.js';
import { intercept } from './intercept.js';
import { Library } from './library.js';
import { ask, askForEmbedding, NoDaemon, spawnDaemon } from './link.js';
import type { ShimParts } from './model-call.js';
import type { OpenStep } from './recorder.js';
import { Recorder } from './recorder.js';
import type { CallOptions } from './request.js';
import { Spool } from './spool.js';
import { autostartVariables, lastStop } from './stop-mark.js';
import { SYSTEM } from './system.js';
import { HomeTally } from './tally.js';

export interface ShimOptions extends Omit<CallOptions, 'run'> {
  /** By default `WELLWORN_HOME`, else `.wellworn`. */
  home?: string;
  /** What live requests are sent with. By default, the global `fetch` as it is when the shim is made. */
  fetch?: typeof fetch;
  /** Whether to start the daemon if none runs. True by default. */
  autostart?: boolean;
  /** Applied to every prompt, message, result and argument before it is kept. The model gets the text as it was. */
  redact?: Redact;
  /** Stands in for the daemon's embedder, and must give the same vectors. */
  embed?: Embed;
}

export interface Shim {
  fetch: typeof fetch;
  /** Sets options for the calls made inside `work`. */
  with<T>(options: CallOptions, work: () => T): T;
  /** Counts a named run, once, against the chains that served it: in the scope that is set, or else in every scope. */
  reportBad(run: string): void;
  /** Flushes, lets the daemon learn from all of it, and loads the result. Rejects if no daemon answers. */
  sync(): Promise<void>;
  /** Flushes. Later calls go straight to the model. */
  close(): Promise<void>;
}

/** Marks the global `fetch` that `wellworn/register` has replaced, and holds the one that was there. */
export const SHIMMED = Symbol.for('wellworn.shimmed');

const STARTUP_TRIES = 100;
const MOST_DOUBLINGS = 6;
const MOST_WARNINGS = 20;

function given({ run, agent, scope, mode }: CallOptions): CallOptions {
  const set = Object.entries({ run, agent, scope, mode }).filter(([, value]) => value !== undefined && value !== null);
  return Object.fromEntries(set.map(([name, value]) => [name, String(value)]));
}

export function createShim(options: ShimOptions = {}): Shim {
  return createShimIn(SYSTEM, options);
}

/** Tests and simulations give the shim their own clock, randomness and settings. `onStep` is shown each finished step. */
export function createShimIn(environment: Environment, options: ShimOptions, onStep?: (step: OpenStep) => void): Shim {
  const { settings } = environment;
  const { autostart = true, redact, fetch: next = globalThis.fetch } = options;
  // A second shim behind this one would count every step again, and answer its audits.
  const upstream: typeof fetch = Reflect.get(next, SHIMMED) ?? next;
  const home = homeAt(options.home);
  const context = new AsyncLocalStorage<CallOptions>();
  const warned = new Set<string>();
  const warn = (problem: string): void => {
    if (warned.has(problem) || warned.size >= MOST_WARNINGS) return;
    warned.add(problem);
    process.emitWarning(problem, 'WellwornWarning');
  };
  const library = new Library(home, environment);
  const spool = new Spool(home, environment, warn);
  const memory = new Memory(settings);
  const audits = new Audits(environment);
  const tally = new HomeTally(home, warn);
  let checkedAt = -Infinity;
  let starts = 0;
  let closed = false;

  const startIfAbsent = async (): Promise<void> => {
    // A daemon that cannot start must not cost the host a process every few seconds.
    const pause = settings.autostartEveryMs * 2 ** Math.min(Math.max(0, starts - 2), MOST_DOUBLINGS);
    if (!autostart || performance.now() - checkedAt < pause) return;
    checkedAt = performance.now();
    try {
      const stop = lastStop(home);
      const answer = await ask(home, { op: 'status' }, settings.embedDeadlineMs).catch((error: Error) => error);
      starts = answer instanceof NoDaemon ? starts + 1 : 0;
      if (starts && !closed) spawnDaemon(home, ['--exit-when-idle'], autostartVariables(stop));
    } catch (error) {
      warn(`the daemon could not be started: ${(error as Error).message}`);
    }
  };

  const embed = embedWithin(settings.embedDeadlineMs, async (text, withinMs, model) =>
    options.embed ? options.embed(text, model) : askForEmbedding(home, text, withinMs, model),
  );
  const parts: ShimParts = {
    library,
    memory,
    audits,
    tally,
    canRecord: () => spool.writable(),
    callIds: new CallIds(environment.random),
    environment,
    redact,
    warn,
    recorder: new Recorder({ spool, memory, audits, tally, redact, embed, environment, onStep }),
    embed,
    frozenEmbed: frozenEmbedder(options.embed, settings),
    upstream: async (...args) => upstream(...args),
    options: (own) => ({ ...given(options), ...context.getStore(), ...own, ...(closed && { mode: 'off' }) }),
    salt(mode) {
      if (mode !== 'frozen') library.salt ??= prepareHome(home);
      return library.salt ?? '';
    },
    wake(mode) {
      library.refresh();
      if (mode !== 'frozen') void startIfAbsent();
    },
  };

  return {
    fetch: (...args) => intercept(args, parts),
    with: (inner, work) => context.run({ ...context.getStore(), ...given(inner) }, work),
    reportBad(run) {
      spool.add({ type: 'bad', at: environment.now(), run: String(run), scope: parts.options({}).scope });
      spool.flush();
    },
    async sync() {
      parts.recorder.endRuns();
      await spool.settled();
      spool.flush();
      for (let tries = 1; ; tries += 1) {
        try {
          await ask(home, { op: 'sync' }, settings.syncDeadlineMs);
          starts = 0;
          return library.refresh(true);
        } catch (error) {
          if (!(error instanceof NoDaemon) || !autostart || closed || tries === STARTUP_TRIES) throw error;
          await Promise.all([startIfAbsent(), sleep(100)]);
        }
      }
    },
    async close() {
      closed = true;
      // A host that does not await this still has its complete records written at once.
      spool.flush();
      await spool.settled();
      spool.close();
    },
  };
}
