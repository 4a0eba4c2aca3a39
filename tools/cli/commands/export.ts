// `wellworn export`

import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { type Command, Option } from 'commander';
import { getMeta } from '../../../daemon/store/meta.js';
import { chainFileName } from '../../../runtime/core/chain/catalog.js';
import { programDigest } from '../../../runtime/core/chain/chain-file.js';
import { policyFor } from '../../../runtime/core/policy.js';
import { homeAt, prepareHome } from '../../../runtime/shim/home.js';
import { type Bundle, readBundles } from '../../export/bundle.js';
import { isEdited, readChainFile, readIndex } from '../../export/files.js';
import { jsonFiles } from '../../export/json.js';
import { type Left, leftToFallback } from '../../export/left.js';
import { typescriptFiles } from '../../export/typescript/module.js';
import { paragraphs, table } from '../../text/layout.js';
import { count } from '../../text/numbers.js';
import { noChains } from '../access/chains.js';
import { validConfig } from '../access/config.js';
import { writeOutput } from '../access/output.js';
import { readStore } from '../access/store.js';
import { addReport } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

interface ExportOptions extends ReportOptions {
  to: 'json' | 'typescript';
  agent?: string;
  scope?: string;
  chain?: string;
  force?: boolean;
}

const LEFT_SHOWN = 15;

/** The chain files of an earlier export there. Refuses a folder in which something of the user's would be lost. */
function replaceable(folder: string, bundles: Bundle[], force: boolean | undefined): string[] {
  const there = homeAt(folder);
  const index = readIndex(there.chains, folder);
  if (
    existsSync(there.spool) ||
    (!index && existsSync(folder) && readdirSync(folder).some((name) => /^(config\.json|salt|chains)$/.test(name)))
  )
    throw new CommandError(`${folder} is a home, or holds files that an export would replace.`, [
      'Run it again with a new folder.',
    ]);
  const files = (index?.versions ?? []).flatMap(({ chains }) =>
    Object.values(chains).map((entry) => join(there.chains, chainFileName(entry))),
  );
  const stored = new Set(bundles.flatMap(({ chains }) => chains.map(({ program }) => programDigest(program))));
  const edited = files
    .filter((file) => existsSync(file))
    .map((file) => readChainFile(file, folder, index))
    .find((file) => isEdited(file) && !(file.chain && stored.has(programDigest(file.chain.program))));
  if (edited && !force)
    throw new CommandError(`${edited.file} has edits that the store lacks.`, [
      'Run `wellworn load` on it first, or export with --force to drop them.',
    ]);
  return files;
}

function describeLeft(left: Left[], to: ExportOptions['to']): string[] {
  if (!left.length) return [];
  const rows = left.slice(0, LEFT_SHOWN).map(({ anchor, did, step, why }) => [`${anchor} → ${did}`, step, why]);
  const more = left.length > LEFT_SHOWN ? [`  and ${left.length - LEFT_SHOWN} more, which --json lists`] : [];
  return [`Left to the ${to === 'json' ? 'model' : 'fallback'}:`, ...table(rows, '  '), ...more];
}

async function exportChains(cli: Invocation, given: string | undefined, options: ExportOptions): Promise<void> {
  const { to, agent, scope, chain, force } = options;
  const written = validConfig(cli, 'export');
  // An export goes on matching as it did when it was made, whatever the defaults of the release that serves it.
  const config = { ...written, match: policyFor({ ...written, agents: {} }, '').match };
  const folder = cli.resolve(given ?? (to === 'json' ? 'wellworn-chains' : 'wellworn-paths'));
  const made = await readStore(cli, async (store) => {
    const all = await readBundles(
      store,
      config,
      (version) => version.agent === (agent ?? version.agent) && version.scope === (scope ?? version.scope),
    );
    const chosen = all.filter(({ chains }) => chains.some(({ id }) => id.startsWith(chain ?? '')));
    const runs = ({ current, chains }: Bundle): boolean =>
      current && chains.some(({ rules }) => rules.some(({ state }) => state === 'promoted'));
    const bundles = to === 'json' ? chosen : chosen.filter(runs);
    const files =
      to === 'json'
        ? jsonFiles(bundles, config, (await getMeta(store, 'salt')) ?? prepareHome(cli.home))
        : await typescriptFiles(store, bundles, config);
    return { bundles, files };
  });
  if (!made) throw noChains(cli);
  const { bundles, files } = made;
  if (!bundles.length)
    throw new CommandError(`There is no such ${to === 'json' ? '' : 'promoted '}chain to export.`, [
      `Run ${cli.suggest('chains')} to list them.`,
    ]);
  for (const file of to === 'json' ? replaceable(folder, bundles, force) : []) rmSync(file, { force: true });
  const taken = to === 'typescript' && !force && [...files.keys()].find((name) => existsSync(join(folder, name)));
  if (taken)
    throw new CommandError(`${join(folder, taken)} exists.`, ['Run it again with --force, or with another folder.']);
  for (const [name, text] of files) writeOutput(join(folder, name), text);

  const left = bundles.flatMap((bundle) => leftToFallback(bundle, config));
  const chains = bundles.flatMap((bundle) => bundle.chains).length;
  cli.report({ folder, chains, files: [...files.keys()], left }, options, () =>
    paragraphs(
      [
        `Wrote ${count(chains, 'chain')} to ${folder}. The files quote prompts and conversations: read them before you commit them.`,
        to === 'json'
          ? `Serve them with createShim({ home: ${JSON.stringify(given ?? 'wellworn-chains')}, mode: 'frozen' }).`
          : [...files.keys()].join(', '),
      ],
      describeLeft(left, to),
    ),
  );
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'export [folder]',
    description: 'write chains as files to review and serve frozen, or as TypeScript',
    example: 'export paths --to typescript',
  })
    .addOption(new Option('--to <form>', 'what to write').choices(['json', 'typescript']).default('json'))
    .option('--agent <name>', 'only this agent')
    .option('--scope <name>', 'only this scope')
    .option('--chain <id>', 'only the version that this chain belongs to')
    .option('--force', 'replace files that were edited')
    .action((folder, options) => exportChains(cli, folder, options));
}
