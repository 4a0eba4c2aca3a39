// Chains as files under review. An export is laid out as a home is, so that a frozen shim can serve from it.

import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import * as z from 'zod';
import { type ChainEntry, catalogSchema, versionSchema } from '../../runtime/core/chain/catalog.js';
import type { Chain, Program } from '../../runtime/core/chain/chain.js';
import { chainSchema, programSchema, writtenDigest } from '../../runtime/core/chain/chain-file.js';
import { upgraded } from '../../runtime/core/chain/upgrade.js';
import type { Config } from '../../runtime/core/config.js';
import { at, isObject, type Json, jsonSchema, type Path, walk } from '../../runtime/core/json.js';
import { tooDeep } from '../../runtime/core/text/structure.js';
import { readConfig } from '../../runtime/shim/config-file.js';

const MOST_BYTES = 64 * 2 ** 20;
const MOST_LEVELS = 200;

/** An exported index also says what each version was compiled for, so that its chains can be checked with no store. */
const exportedSchema = catalogSchema.extend({
  versions: z.array(
    versionSchema.extend({
      model: z.string().default(''),
      tools: z
        .array(
          z.object({ name: z.string(), description: z.string(), schema: jsonSchema, readOnly: z.boolean().optional() }),
        )
        .optional(),
    }),
  ),
});
export type Exported = z.infer<typeof exportedSchema>;
export type ExportedVersion = Exported['versions'][number];

export interface ChainFile {
  file: string;
  /** Missing if there are `problems`. */
  chain?: Chain;
  /** Of its program as that is written. */
  digest?: string;
  problems: string[];
  /** What the export that it lies in says. */
  version?: ExportedVersion;
  entry?: ChainEntry;
  config?: Config;
}

function readJson(file: string): Json {
  if (statSync(file).size > MOST_BYTES)
    throw new Error(`it holds more than ${MOST_BYTES / 2 ** 20} MiB, which is the limit`);
  const value = JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)));
  if (tooDeep(value, MOST_LEVELS))
    throw new Error(`it is nested more than ${MOST_LEVELS} levels deep, which is the limit`);
  return value;
}

const causeOf = (error: unknown): string[] =>
  error instanceof z.ZodError
    ? error.issues.slice(0, 5).map(({ path, message }) => `${path.join('.') || 'the file'}: ${message}`)
    : [`not readable as JSON in UTF-8 (${(error as Error).message})`];

export function readIndex(folder: string, cwd: string): Exported | undefined {
  const file = join(folder, 'index.json');
  try {
    const path = resolve(cwd, file);
    return existsSync(path) ? exportedSchema.parse(readJson(path)) : undefined;
  } catch (error) {
    throw new Error(`${file}: ${causeOf(error).join('; ')}`);
  }
}

/** The schema drops a key that it does not know, and with it a misspelt guard. */
function unknownKeys(given: Json, program: Program): Path[] {
  const read = programSchema.encode(program) as Json;
  return walk(upgraded(given) as Json).flatMap(([path]) =>
    path.length && at(read, path) === undefined && isObject(at(read, path.slice(0, -1))) ? [path] : [],
  );
}

/** `file` is the name by which messages speak of it. It may be relative to `cwd`. */
export function readChainFile(file: string, cwd: string, index = readIndex(dirname(file), cwd)): ChainFile {
  let chain: Chain;
  let written: Json;
  try {
    const value = readJson(resolve(cwd, file));
    chain = chainSchema.parse(value);
    written = at(value, ['program']) ?? null;
    const problems = unknownKeys(written, chain.program).map((path) => `program.${path.join('.')}: unknown key`);
    if (problems.length) return { file, problems };
  } catch (error) {
    return { file, problems: causeOf(error) };
  }
  const entryIn = ({ chains }: ExportedVersion) => Object.values(chains).find(({ id }) => id === chain.id);
  const version = index?.versions.find(entryIn);
  const config = index && readConfig(resolve(cwd, dirname(file), '..', 'config.json'));
  return {
    file,
    chain,
    digest: writtenDigest(written),
    problems: [],
    version,
    entry: version && entryIn(version),
    config,
  };
}

/** A path is a chain's file, an export, or the `chains` folder in one. */
export function readChainFiles(path: string, cwd: string): ChainFile[] {
  if (!statSync(resolve(cwd, path)).isDirectory()) return [readChainFile(path, cwd)];
  const folder = existsSync(resolve(cwd, path, 'chains')) ? join(path, 'chains') : path;
  const names = readdirSync(resolve(cwd, folder)).filter((name) => /^(?!\.|(index|lease)\.json$).*\.json$/.test(name));
  const index = readIndex(folder, cwd);
  return names.sort().map((name) => readChainFile(join(folder, name), cwd, index));
}

export function isEdited({ digest, entry }: ChainFile): boolean {
  return !digest || digest !== entry?.digest;
}
