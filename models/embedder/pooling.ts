// Turns the model's vector for each token into one for the text.

/**
 * The mean of the rows, scaled to length 1. The library's own pooling reads each number through a proxy, and takes
 * nearly as long as the model. This rounds where that does, so stored vectors stay the same to the last bit.
 */
export function meanOfRows(rows: Float32Array, width: number): Float32Array {
  const count = rows.length / width;
  const mean = new Float32Array(width);
  let squares = 0;
  for (let column = 0; column < width; column += 1) {
    let sum = 0;
    for (let row = 0; row < count; row += 1) sum += rows[row * width + column] as number;
    mean[column] = sum / count;
    squares = Math.fround(squares + (mean[column] as number) ** 2);
  }
  const length = Math.fround(squares ** 0.5);
  return mean.map((value) => value / length);
}
