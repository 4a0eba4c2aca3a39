// Reads the structure out of a tool's result: JSON, a Python repr, YAML or `key: value` lines.

import { type Json, parseJson } from '../json.js';
import libraries from '../libraries.cjs';
import { memoize } from '../memo.js';
import { READING } from '../settings.js';
import type { Passage } from './tokens.js';

export interface Structure {
  value: Json;
  /** Whether the text holds more than `value` shows, so that its words have to be read too. */
  prose: boolean;
}

const PYTHON = /'(?:[^'\\]|\\.)*'?|"(?:[^"\\]|\\.)*"?|\b(?:True|False|None|nan)\b|,\s*\)|[()]/gs;
const PYTHON_WORDS: Record<string, string> = { True: 'true', False: 'false', None: 'null', nan: 'null', '(': '[' };
const KEY_VALUE = /^\s*(?:[-*] )?(\p{L}[\p{L}\p{N} _-]{0,40}): +(\S.*)$/u;

/** `12.50` is a number. `01234`, `12e345` and a long run of digits are ids, which a number would not keep. */
function numberOrText(text: string): number | string {
  const plain = /^-?(0|[1-9]\d*)(\.\d+)?$/.test(text) && Math.abs(Number(text)) <= Number.MAX_SAFE_INTEGER;
  return plain ? Number(text) : text;
}

function fromPython(text: string): Json | undefined {
  const json = text.replace(PYTHON, (token) => {
    if (token[0] !== "'" && token[0] !== '"') return PYTHON_WORDS[token] ?? ']';
    const escapes: Record<string, string> = { "\\'": "'", '"': '\\"', '\\x': '\\u00' };
    return `"${token.slice(1, -1).replace(/\\.|"/gs, (found) => escapes[found] ?? found)}"`;
  });
  return parseJson(json);
}

function fromYaml(text: string): Json | undefined {
  if (text.length > READING.maxYamlLength) return undefined;
  const yaml = libraries.yaml();
  try {
    // Composing recurses, and V8 can abort the whole process near the end of its stack. So measure the depth first.
    const parser = new yaml.Parser();
    for (const lexeme of new yaml.Lexer().lex(text)) {
      Array.from(parser.next(lexeme));
      if (parser.stack.length > READING.maxNesting) return undefined;
    }
    const document = yaml.parseDocument(text, { logLevel: 'error', uniqueKeys: false, resolveKnownTags: false });
    if (document.errors.length) return undefined;
    yaml.visit(document, {
      Scalar(_, node) {
        if (typeof node.value === 'number') node.value = numberOrText(node.source ?? '');
      },
    });
    const value = document.toJS({ maxAliasCount: 0 });
    return typeof value === 'object' ? value : undefined;
  } catch {
    return undefined;
  }
}

function fromLines(text: string): Json | undefined {
  const fields = new Map<string, Json[]>();
  for (const line of text.split(/\r?\n/)) {
    const [, key, value] = KEY_VALUE.exec(line.trimEnd()) ?? [];
    if (!key || !value) continue;
    const values = fields.get(key) ?? [];
    values.push(numberOrText(value));
    fields.set(key, values);
  }
  if (!fields.size) return undefined;
  return Object.fromEntries([...fields].map(([key, values]) => [key, values.length > 1 ? values : (values[0] ?? '')]));
}

export function tooDeep(value: unknown, room: number = READING.maxNesting): boolean {
  if (typeof value !== 'object' || value === null) return false;
  if (room === 0) return true;
  for (const item of Array.isArray(value) ? value : Object.values(value)) if (tooDeep(item, room - 1)) return true;
  return false;
}

export function parseStructure(text: string): Structure {
  const body = text.trim();
  let value = parseJson(body);
  if (typeof value === 'string') return parseStructure(value);
  if (value === undefined && /^[[{(]/.test(body)) value = fromPython(body);
  const prose = value === undefined;
  if (prose) value = (/^(- |[\w ]{1,40}:\r?\n[ -])/m.test(body) ? fromYaml(body) : undefined) ?? fromLines(body);
  return value === undefined || tooDeep(value) ? { value: body, prose: true } : { value, prose };
}

export const structureOf: (passage: Passage) => Structure = memoize((passage: Passage) => parseStructure(passage.text));
