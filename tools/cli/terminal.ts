// All that the CLI prints passes through here, since much of it was written by an agent's users and tools.
import { type Home, homeAt } from '../../runtime/shim/home.js';
import { figure } from '../wording.js';

export interface ReportOptions {
  json?: boolean;
}

/** A failure, with the lines that say what to do next. */
export class CommandError extends Error {
  readonly advice: string[];
  readonly exitCode: number;

  constructor(message: string, advice: string[], exitCode = 1) {
    super(message);
    this.advice = advice;
    this.exitCode = exitCode;
  }
}

const UNPRINTABLE = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}]/gu;

/** Spells out what could move the cursor, start a line or reorder text. Inside a JSON string this keeps the value. */
export function printable(line: string): string {
  return line.replace(UNPRINTABLE, (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

const textOf = (lines: string[]): string => lines.map((line) => `${printable(line)}\n`).join('');

export function print(...lines: string[]): void {
  process.stdout.write(textOf(lines));
}

export function warn(...lines: string[]): void {
  process.stderr.write(textOf(lines));
}

export function report<T>(value: T, { json }: ReportOptions, describe: (value: T) => string[]): void {
  process.stdout.write(textOf(json ? JSON.stringify(value, null, 2).split('\n') : describe(value)));
}

/** The groups that have lines, with an empty line between them. */
export function paragraphs(...groups: string[][]): string[] {
  return groups.flatMap((lines) => (lines.length ? ['', ...lines] : [])).slice(1);
}

export function clearScreen(): void {
  if (process.stdout.isTTY) process.stdout.write('\u001b[2J\u001b[H');
}

/** Aligns columns. One that holds a number is aligned to the right. */
export function table(rows: (string | number)[][], indent = ''): string[] {
  const cells = rows.map((row) => row.map((cell) => (typeof cell === 'number' ? figure(cell) : printable(cell))));
  const pads = (cells[0] ?? []).map((_, column) => {
    const width = cells.reduce((widest, row) => Math.max(widest, row[column]?.length ?? 0), 0);
    const numeric = rows.some((row) => typeof row[column] === 'number');
    return (cell: string) => (numeric ? cell.padStart(width) : cell.padEnd(width));
  });
  return cells.map((row) => (indent + row.map((cell, column) => pads[column]?.(cell)).join('  ')).trimEnd());
}

/** A command to suggest, which can be pasted into a shell and then acts on the same home. */
export function commandFor(home: Home, ...words: string[]): string {
  const quoted = (word: string): string => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);
  const elsewhere = home.root === homeAt().root ? [] : ['--home', home.root];
  return `\`wellworn ${[...words, ...elsewhere].map(quoted).join(' ')}\``;
}
