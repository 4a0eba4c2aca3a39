// The child process that holds the embedding model. The ONNX runtime loads only once per process, and only in its
// first thread, so it cannot live in a worker pool and is restarted as a process.

import { basename, dirname } from 'node:path';
import { READING } from '../../runtime/core/settings.js';
import type { EmbedderMessage, ModelSource } from './embedder.js';
import { meanOfRows } from './pooling.js';

const source: ModelSource = JSON.parse(process.argv[2] ?? '');
const send = (message: EmbedderMessage): void => void process.send?.(message);
process.on('disconnect', () => process.exit());

try {
  // It is imported here, so that a runtime which cannot be loaded on this system is reported like any other failure.
  const { env, pipeline } = await import('./transformers.js');
  env.cacheDir = source.cache;
  env.allowLocalModels = source.folder !== undefined;
  env.allowRemoteModels = source.folder === undefined;
  if (source.folder) env.localModelPath = dirname(source.folder);

  const extract = await pipeline('feature-extraction', source.folder ? basename(source.folder) : source.name, {
    progress_callback: ({ status, file, progress }: { status: string; file: string; progress: number }) => {
      if (status === 'progress' && file.endsWith('.onnx')) send({ kind: 'progress', percent: Math.floor(progress) });
    },
  });
  const size = (await extract('size')).dims.at(-1);
  if (size !== READING.embeddingSize) {
    throw new Error(
      `${source.folder ?? source.name} gives vectors of ${size} numbers, and chains need ${READING.embeddingSize}. Name another model as "embeddingModel" in config.json`,
    );
  }
  // One chunk a call: the model is quantised, so in a batch a text's vector would depend on its neighbours.
  process.on('message', async (chunk: string) => {
    const { data, dims } = await extract(chunk);
    send({ kind: 'vector', vector: meanOfRows(data as Float32Array, dims.at(-1) ?? 0) });
  });
  // The runtime has its own copy of the model's file by now.
  globalThis.gc?.();
  send({ kind: 'ready' });
} catch (error) {
  send({ kind: 'failed', problem: error instanceof Error ? error.message : String(error) });
}
