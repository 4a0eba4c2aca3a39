// `wellworn/embed`: the daemon's embedding model, for where no daemon runs.
import { Embedder, modelSource } from './embedder.js';

let embedder: Embedder | undefined;

/** The first call loads the model, in a child process that ends with this one and does not keep it alive. */
export async function embed(text: string): Promise<Float32Array> {
  embedder ??= new Embedder(modelSource(process.env.WELLWORN_MODEL_DIR || undefined), () => {});
  const vector = await embedder.embed(text);
  if (vector) return vector;
  throw new Error(`The embedding model is unavailable: ${embedder.status.problem}. ${embedder.status.fix}`);
}
