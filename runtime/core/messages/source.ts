// The texts of a request that a chain can name.
import * as z from 'zod';

export type Source =
  /** The user's last message, or all of them from the newest. */
  | { kind: 'message' | 'messages' }
  /** The model's last reply. */
  | { kind: 'reply' }
  /** All that fills the system prompt's holes, or what fills one of them. */
  | { kind: 'prompt' }
  | { kind: 'hole'; name: string }
  /** A tool's last result. */
  | { kind: 'result'; tool: string };

const HOLE = 'prompt: ';
const RESULT = 'result of ';

/** The name under which a source is stored and printed. */
export function sourceName(source: Source): string {
  if (source.kind === 'hole') return HOLE + source.name;
  return source.kind === 'result' ? RESULT + source.tool : source.kind;
}

function parseSource(name: string): Source | undefined {
  if (name === 'message' || name === 'messages' || name === 'reply' || name === 'prompt') return { kind: name };
  if (name.startsWith(HOLE)) return { kind: 'hole', name: name.slice(HOLE.length) };
  return name.startsWith(RESULT) ? { kind: 'result', tool: name.slice(RESULT.length) } : undefined;
}

export const sourceSchema = z.codec(z.string(), z.custom<Source>(), {
  decode(name, { issues }) {
    const source = parseSource(name);
    if (!source) issues.push({ code: 'custom', input: name, message: `"${name}" is no source of text` });
    return source ?? z.NEVER;
  },
  encode: sourceName,
});
