// Finds the region of embedding space that a rule's messages fill: a few k-means centres, and how near to one they lie.

import { kmeans } from 'ml-kmeans';
import type { Support } from '../../runtime/core/chain/support.js';
import { similarityTo } from '../../runtime/core/chain/support.js';
import { pack } from '../../runtime/core/inference/packed.js';
import type { Settings } from '../../runtime/core/settings.js';

function unit(vector: number[]): Float32Array {
  const length = Math.hypot(...vector) || 1;
  return Float32Array.from(vector, (value) => value / length);
}

export function clusterOf(vectors: Float32Array[], settings: Settings): NonNullable<Support['cluster']> {
  const { mostCentres, vectorsPerCentre, mostVectors, iterations, outliers, margin } = settings.cluster;
  // The centres come from half of the messages at most, so that the other half shows how near a new one lies.
  const stride = Math.max(2, Math.ceil(vectors.length / mostVectors));
  const sample = vectors.filter((_, index) => index % stride === 0).map((vector) => [...vector]);
  const distinct = new Set(sample.map((vector) => `${vector[0]} ${vector[1]}`)).size;
  const k = Math.min(mostCentres, Math.ceil(distinct / vectorsPerCentre));
  const centres = kmeans(sample, k, { seed: settings.seed, maxIterations: iterations }).centroids.map(unit);
  const similarities = vectors.map((vector) => similarityTo(centres, vector)).sort((a, b) => a - b);
  const similarity = (similarities[Math.floor(outliers * similarities.length)] ?? 0) - margin;
  return { centres: centres.map(pack), similarity };
}
