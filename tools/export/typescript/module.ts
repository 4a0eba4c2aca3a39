// Writes a version's chains as TypeScript: a typed function over the user's tools, its data, and its tests.

import type { Store } from '../../../daemon/store/store.js';
import { programSchema } from '../../../runtime/core/chain/chain-file.js';
import type { Config } from '../../../runtime/core/config.js';
import { own } from '../../../runtime/core/json.js';
import { PATH_FORMAT, type PathData } from '../../../runtime/path.js';
import { listProgram } from '../../listing/program.js';
import { readableJson } from '../../text/json.js';
import { shortId, slug } from '../../text/names.js';
import type { Bundle } from '../bundle.js';
import { leftToFallback, WITHOUT_EMBED } from '../left.js';
import { examplesFor, testSource } from './examples.js';
import { comment, key, literal, typeOfSchema } from './source.js';

function dataOf(
  { version: { tools = [], model, ...version }, chains }: Bundle,
  { agents, prices, modelDir, ...general }: Config,
): PathData {
  const special = own(agents, version.agent);
  return {
    ...PATH_FORMAT,
    agent: version,
    tools,
    config: { ...general, agents: special && { [version.agent]: special } },
    programs: Object.fromEntries(chains.map(({ id, program }) => [id, programSchema.encode(program)])),
  };
}

function moduleSource(bundle: Bundle, config: Config, name: string, run: string): { source: string; called: string[] } {
  const { version, chains } = bundle;
  const left = leftToFallback(bundle, config);
  const serves = (chain: string, id: string): boolean =>
    !left.some((entry) => entry.chain === chain && entry.step === id && entry.why !== WITHOUT_EMBED);
  const called = new Set(
    chains.flatMap(({ id, rules }) => rules.flatMap((rule) => (serves(id, rule.id) ? rule.tools : []))),
  );
  const tools = (version.tools ?? []).filter((tool) => called.has(tool.name));
  const varies = version.template.length > 1 || version.template.join('').includes('<clock>');
  const lines = [
    ...comment([
      `The paths of the agent ${version.agent}, as its model ${version.model} took them. Written by \`wellworn export\`.`,
      ...(varies ? ['', 'Its system prompt varies, so pass a history that starts with that.'] : []),
      ...(left.length ? ['', 'These steps are left to the fallback:'] : []),
      ...left.map(({ anchor, did, step, why }) => `  ${anchor} → ${did} (step ${step}): ${why}`),
    ]),
    "import { type ChatMessage, type PathOptions, type PathResult, runPath } from 'wellworn/path';",
    `import { chains } from ${JSON.stringify(`./${name}.chains.js`)};`,
    '',
    'export type { ChatMessage };',
    '',
    '/** Each gives, or resolves to, what the model was shown: a string as it is, anything else as JSON. */',
    'export interface Tools {',
    ...tools.flatMap(({ name: tool, description, schema }) => [
      ...comment(description ? [description] : [], '  '),
      `  ${key(tool)}: (args: ${typeOfSchema(schema)}) => unknown;`,
    ]),
    '}',
    '',
    "/** Runs from the user's message, or resumes from a history, until a reply. If a guard fails, `fallback` takes over. */",
    `export function ${run}<Answer>(`,
    '  input: string | readonly ChatMessage[],',
    '  tools: Tools,',
    '  options: PathOptions<Answer>,',
    '): Promise<PathResult<Answer>> {',
    '  return runPath(chains, input, tools, options);',
    '}',
    ...chains.flatMap(({ id, anchor, program, rules }) => [
      '',
      ...comment([
        `Chain ${shortId(id)}, entered at "${anchor}". A line marked > is a guard.`,
        ...listProgram(program, rules, false),
      ]),
    ]),
  ];
  return { source: `${lines.join('\n')}\n`, called: tools.map((tool) => tool.name) };
}

/** The files' texts by their names. */
export async function typescriptFiles(store: Store, bundles: Bundle[], config: Config): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  const stemOf = ({ version }: Bundle): string => slug(version.agent).toLowerCase();
  for (const bundle of bundles) {
    const shared = bundles.some((other) => other !== bundle && stemOf(other) === stemOf(bundle));
    const name = stemOf(bundle) + (shared ? `-${shortId(bundle.version.id)}` : '');
    const words = `-${stemOf(bundle)}`.replace(/[-_]+(.?)/g, (_, letter: string) => letter.toUpperCase());
    // `runPath` is taken.
    const run = `run${words === 'Path' ? 'Agent' : words}`;
    const data = dataOf(bundle, config);
    const { source, called } = moduleSource(bundle, config, name, run);
    files.set(`${name}.ts`, source);
    files.set(
      `${name}.chains.ts`,
      `// Written by \`wellworn export\`. These chains were certified as they stand: export again to change them.\nexport const chains: object = ${literal(readableJson(data))};\n`,
    );
    files.set(`${name}.test.ts`, testSource(name, run, called, await examplesFor(store, data)));
  }
  return files;
}
