// JSON for people and for diffs: what fits on a line stays on one, and the rest has an entry a line.
import { isObject } from '../../runtime/core/json.js';

const WIDTH = 110;

function layOut(value: unknown, indent: string, before: number): string {
  const entries = isObject(value)
    ? Object.entries(value).map(([key, item]) => [`${JSON.stringify(key)}: `, item] as const)
    : [];
  const parts = Array.isArray(value) ? value.map((item) => ['', item] as const) : entries;
  if (!parts.length) return JSON.stringify(value);
  const [open, close] = Array.isArray(value) ? '[]' : '{}';
  const lines = parts.map(([label, item]) => label + layOut(item, `${indent}  `, label.length));
  const flat = `${open}${lines.join(', ')}${close}`;
  if (indent.length + before + flat.length <= WIDTH && !flat.includes('\n')) return flat;
  return `${open}\n${lines.map((line) => `${indent}  ${line}`).join(',\n')}\n${indent}${close}`;
}

export function readableJson(value: object): string {
  return layOut(JSON.parse(JSON.stringify(value)), '', 0);
}
