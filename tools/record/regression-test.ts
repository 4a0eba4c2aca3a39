// Writes the source of a test that holds chains, and if asked an agent, to a recording.
import { dirname, relative, sep } from 'node:path';
import type { Recording } from '../testing/recording.js';

/** All paths are absolute. The test is to lie beside `file`, which is the recording. */
export function regressionTest(
  { run, steps }: Recording,
  file: string,
  home: string,
  entry: string | undefined,
): string {
  const near = (path: string): string =>
    JSON.stringify(`./${relative(dirname(file), path).split(sep).map(encodeURIComponent).join('/')}`);
  const aim = steps.some(({ bad }) => bad)
    ? 'is not served as it was when reported as bad'
    : 'is served as recorded, or not at all';
  const agent = entry && [
    '',
    `test(${JSON.stringify(`the agent goes through run ${run} as recorded`)}, async () => {`,
    `  const { default: agent } = await import(${near(entry)});`,
    '  const tape = replay(recording);',
    '  await agent(tape);',
    '  tape.done();',
    '});',
  ];
  return [
    "import { test } from 'node:test';",
    `import { checkChains${entry ? ', replay' : ''} } from 'wellworn/testing';`,
    '',
    `const recording = new URL(${near(file)}, import.meta.url);`,
    '// A home, or a folder that `wellworn export` wrote.',
    `const home = process.env.WELLWORN_HOME || new URL(${near(home)}, import.meta.url);`,
    '',
    `test(${JSON.stringify(`run ${run} ${aim}`)}, async () => {`,
    '  await checkChains(recording, { home });',
    '});',
    ...(agent || []),
    '',
  ].join('\n');
}
