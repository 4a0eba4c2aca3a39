// What the daemon does for each request of a shim or a command.
import type { Embedder } from '../models/embedder/embedder.js';
import type { Environment } from '../runtime/core/environment.js';
import type { Home } from '../runtime/shim/home.js';
import { type DaemonRequest, encodeVector } from '../runtime/shim/link.js';
import type { Engine } from './engine.js';
import type { Problems } from './problems.js';
import type { DaemonStatus } from './status.js';
import { storeName } from './store/open.js';

interface Answering {
  home: Home;
  engine: Engine;
  embedder: Pick<Embedder, 'embed' | 'model' | 'status' | 'pid'> | undefined;
  environment: Environment;
  problems: Problems;
  url(): string | undefined;
  stop(): void;
}

export function answerWith({ home, engine, embedder, environment, problems, url, stop }: Answering) {
  const startedAt = environment.now();
  const status = (): DaemonStatus => {
    const { user, system } = process.cpuUsage();
    return {
      pid: process.pid,
      startedAt,
      cpuMs: Math.round((user + system) / 1000),
      database: home.database && storeName(home),
      url: url(),
      embedder: embedder ? { ...embedder.status, pid: embedder.pid } : { state: 'off' },
      compiles: engine.compiles,
      problem: problems.current,
    };
  };
  return async (request: DaemonRequest): Promise<unknown> => {
    switch (request.op) {
      case 'status':
        return status();
      case 'embed': {
        if (request.model !== embedder?.model) return undefined;
        const vector = await embedder?.embed(String(request.text), true, request.withinMs);
        return vector && encodeVector(vector);
      }
      case 'ingest':
        return engine.ingest();
      case 'sync':
        return engine.sync();
      case 'stop':
        // The answer is sent first.
        setImmediate(stop);
        return undefined;
      default:
        throw new Error(
          'This daemon does not know that request. Run `wellworn daemon stop` and `wellworn daemon start`.',
        );
    }
  };
}
