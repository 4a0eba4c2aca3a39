// Numbers as reports write them.

export function figure(number: number): string {
  return number.toLocaleString('en-US');
}

export function count(number: number, noun: string): string {
  return `${figure(number)} ${noun}${number === 1 ? '' : 's'}`;
}

/** Rounding never turns some into none, or most into all. */
export function percent(share: number): string {
  if (share > 0 && share < 0.00005) return '<0.01%';
  if (share >= 0.9995 && share < 1) return '>99.9%';
  return `${Number((share * 100).toFixed(share < 0.01 ? 2 : 1))}%`;
}

export function money(dollars: number): string {
  const digits = dollars && Math.abs(dollars) < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return dollars.toLocaleString('en-US', { style: 'currency', currency: 'USD', ...digits });
}

export function duration(ms: number): string {
  const units = [['h', 3_600_000] as const, ['min', 60_000] as const, ['s', 1000] as const];
  const [unit, size] = units.find(([, least]) => Math.abs(ms) >= least) ?? ['ms', 1];
  return `${figure(Number((ms / size).toFixed(1)))} ${unit}`;
}

/** In UTC, to the second. */
export function moment(time: number): string {
  return `${new Date(time).toISOString().slice(0, 19)}Z`;
}
