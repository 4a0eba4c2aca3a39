// A project of a user's, with Wellworn installed, in which exported code is compiled, linted and run.
import { execFile } from 'node:child_process';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

export const ROOT = fileURLToPath(new URL('../../..', import.meta.url));
const STRICT =
  '--strict --noUnusedLocals --noUnusedParameters --noUncheckedIndexedAccess --ignoreConfig --skipLibCheck';

export function projectIn(folder: string, env: NodeJS.ProcessEnv = process.env) {
  mkdirSync(join(folder, 'node_modules'), { recursive: true });
  symlinkSync(ROOT, join(folder, 'node_modules/wellworn'));
  symlinkSync(join(ROOT, 'node_modules/@types'), join(folder, 'node_modules/@types'));
  writeFileSync(join(folder, 'package.json'), '{"type": "module"}');
  const node = (...args: string[]): Promise<string> =>
    promisify(execFile)(process.execPath, args, { cwd: folder, env, maxBuffer: Infinity }).then(
      ({ stdout }) => stdout,
      ({ stdout, stderr }) => Promise.reject(new Error(stdout + stderr)),
    );
  async function compileAndLint(files: string[]): Promise<void> {
    const tsc = join(ROOT, 'node_modules/typescript/bin/tsc');
    await node(tsc, ...STRICT.split(' '), '--module', 'nodenext', '--types', 'node', ...files);
    await node(join(ROOT, 'node_modules/@biomejs/biome/bin/biome'), 'lint', '--error-on-warnings', ...files);
  }
  return { folder, node, compileAndLint };
}
