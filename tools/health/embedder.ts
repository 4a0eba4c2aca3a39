// The state of the embedding model, in words.
import type { EmbedderStatus } from '../../models/embedder/embedder.js';

export function describeEmbedder({ state, percent, problem, fix }: EmbedderStatus): string[] {
  switch (state) {
    case 'ready':
      return ['The embedding model is ready.'];
    case 'off':
      return ['Embeddings are off in config.json.'];
    case 'loading':
      return [
        `The embedding model is loading${percent === undefined ? '' : `: ${percent}%`}. It is downloaded only once.`,
      ];
    case 'unavailable':
      return [
        `The embedding model is unavailable: ${problem}`,
        'Steps that need an embedding go to the model until it is there.',
        ...(fix ? [fix] : []),
      ];
  }
}
