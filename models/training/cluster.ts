// Finds the region of embedding space that a step's messages fill: a few k-means centres, and how near to one they lie.
import { kmeans } from 'ml-kmeans';
import { type Support, similarityTo } from '../../runtime/core/guard/support.js';
import { pack } from '../../runtime/core/inference/packed.js';

const MOST_CENTRES = 3;
const VECTORS_PER_CENTRE = 40;
const MOST_VECTORS = 150;
/** The share of the step's own messages that may lie outside, before the margin is added. */
const OUTLIERS = 0.01;
const MARGIN = 0.05;

function unit(vector: number[]): Float32Array {
  const length = Math.hypot(...vector) || 1;
  return Float32Array.from(vector, (value) => value / length);
}

export function clusterOf(vectors: Float32Array[]): NonNullable<Support['cluster']> {
  // The centres come from half of the messages at most, so that the other half shows how near a new one lies.
  const stride = Math.max(2, Math.ceil(vectors.length / MOST_VECTORS));
  const sample = vectors.filter((_, index) => index % stride === 0).map((vector) => [...vector]);
  const distinct = new Set(sample.map((vector) => `${vector[0]} ${vector[1]}`)).size;
  const k = Math.min(MOST_CENTRES, Math.ceil(distinct / VECTORS_PER_CENTRE));
  const centres = kmeans(sample, k, { seed: 1, maxIterations: 10 }).centroids.map(unit);
  const similarities = vectors.map((vector) => similarityTo(centres, vector)).sort((a, b) => a - b);
  const similarity = (similarities[Math.floor(OUTLIERS * similarities.length)] ?? 0) - MARGIN;
  return { centres: centres.map(pack), similarity };
}
