// Learned weights as they stand in a chain file: one signed byte each, in base 64.
import * as z from 'zod';
import { memoize } from '../memo.js';

export const packedSchema = z.object({ scale: z.number(), bytes: z.string().regex(/^[A-Za-z\d+/]*={0,2}$/) });
export type Packed = z.infer<typeof packedSchema>;

/** A call takes only so many arguments. */
const BYTES_AT_ONCE = 8192;

function binaryString(bytes: Uint8Array): string {
  let text = '';
  for (let start = 0; start < bytes.length; start += BYTES_AT_ONCE) {
    text += Reflect.apply(String.fromCharCode, undefined, bytes.subarray(start, start + BYTES_AT_ONCE));
  }
  return text;
}

export function pack(values: Float32Array): Packed {
  let largest = 1e-9;
  for (const value of values) largest = Math.max(largest, Math.abs(value));
  const scale = largest / 127;
  const bytes = new Int8Array(values.length);
  for (let i = 0; i < values.length; i += 1) bytes[i] = Math.round((values[i] as number) / scale);
  return { scale, bytes: btoa(binaryString(new Uint8Array(bytes.buffer))) };
}

export const unpack: (packed: Packed) => Float32Array = memoize(({ scale, bytes }: Packed) => {
  const binary = atob(bytes);
  const signed = new Int8Array(binary.length);
  const values = new Float32Array(binary.length);
  for (let i = 0; i < values.length; i += 1) {
    signed[i] = binary.charCodeAt(i);
    values[i] = (signed[i] as number) * scale;
  }
  return values;
});

/** The position of each name in a list. */
export const positions: (names: string[]) => Map<string, number> = memoize(
  (names: string[]) => new Map(names.map((name, index) => [name, index])),
);

/** Adds row `row` of a matrix, times `factor`, to `sums`. The matrix is as wide as `sums` is long. */
export function addRow(sums: Float64Array, matrix: Float32Array, row: number, factor: number): void {
  const start = row * sums.length;
  for (let i = 0; i < sums.length; i += 1) sums[i] = (sums[i] as number) + (matrix[start + i] as number) * factor;
}

/** The product of a vector with row `row` of a matrix. Two sums let the processor work on both at once. */
export function dot(matrix: Float32Array, row: number, vector: Float32Array): number {
  const { length } = vector;
  const start = row * length;
  let even = length % 2 ? (matrix[start + length - 1] as number) * (vector[length - 1] as number) : 0;
  let odd = 0;
  for (let i = 1; i < length; i += 2) {
    even += (matrix[start + i - 1] as number) * (vector[i - 1] as number);
    odd += (matrix[start + i] as number) * (vector[i] as number);
  }
  return even + odd;
}
