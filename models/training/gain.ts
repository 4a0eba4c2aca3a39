// Says how much one yes-or-no column tells about another. Sets of rows are bit sets.

export type Rows = Uint32Array;

export function rowsOf(indexes: number[], length: number): Rows {
  const rows = new Uint32Array(Math.ceil(length / 32));
  for (const index of indexes) rows[index >> 5] = (rows[index >> 5] as number) | (1 << (index & 31));
  return rows;
}

function ones(word: number): number {
  const pairs = word - ((word >>> 1) & 0x55555555);
  const nibbles = (pairs & 0x33333333) + ((pairs >>> 2) & 0x33333333);
  return Math.imul((nibbles + (nibbles >>> 4)) & 0x0f0f0f0f, 0x01010101) >>> 24;
}

function countInBoth(a: Rows, b: Rows): number {
  let count = 0;
  for (let i = 0; i < a.length; i += 1) count += ones((a[i] as number) & (b[i] as number));
  return count;
}

function entropy(yes: number, all: number): number {
  return yes && yes < all ? -yes * Math.log(yes / all) - (all - yes) * Math.log(1 - yes / all) : 0;
}

/** How much a column says, in nats, about which of so many rows are among `yes`. With `among`, only those rows count. */
export function gainAbout(yes: number[], length: number, among = [...Array(length).keys()]): (column: Rows) => number {
  const hits = rowsOf(yes, length);
  const counted = rowsOf(among, length);
  const all = among.length;
  return (column) => {
    const size = countInBoth(counted, column);
    const hitsInside = countInBoth(hits, column);
    return entropy(yes.length, all) - entropy(hitsInside, size) - entropy(yes.length - hitsInside, all - size);
  };
}
