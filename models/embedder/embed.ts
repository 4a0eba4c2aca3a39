// `wellworn/embed`: the daemon's embedding model, for where no daemon runs.
import { Embedder, modelSource } from './embedder.js';

const embedders = new Map<string | undefined, Embedder>();

/** The first call loads the model, in a child process that ends with this one and does not keep it alive. */
export async function embed(text: string, model?: string): Promise<Float32Array> {
  const folder = process.env.WELLWORN_MODEL_DIR || undefined;
  const embedder = embedders.get(model) ?? new Embedder(modelSource(folder, model), () => {});
  embedders.set(model, embedder);
  const vector = await embedder.embed(text);
  if (vector) return vector;
  throw new Error(`The embedding model is unavailable: ${embedder.status.problem}. ${embedder.status.fix}`);
}
