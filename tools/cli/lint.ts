// `wellworn lint` and `wellworn load`
import { existsSync, statSync } from 'node:fs';
import { loadProgram } from '../../daemon/steer.js';
import { addEvent } from '../../daemon/store/write.js';
import { programDigest } from '../../runtime/core/chain/chain.js';
import type { Config } from '../../runtime/core/config.js';
import type { Home } from '../../runtime/shim/home.js';
import { ACTOR } from '../../runtime/shim/panic.js';
import { type Bundle, readBundles } from '../export/bundle.js';
import { type ChainFile, isEdited, readChainFiles } from '../export/files.js';
import { lintChain, type Problem } from '../export/lint.js';
import { shortId } from '../ledger/chains.js';
import { count } from '../wording.js';
import { noChains } from './chains.js';
import { validConfig } from './health.js';
import { changeStore, readStore } from './read-store.js';
import { CommandError, commandFor, type ReportOptions, report } from './terminal.js';

type Found = Problem & { source: string };

const describe = ({ source, level, rule, message }: Found): string => `${source}: ${level} (${rule}) ${message}`;

function filesIn(paths: string[]): ChainFile[] {
  return paths.flatMap((path) => {
    const files = existsSync(path) ? readChainFiles(path) : [];
    if (files.length) return files;
    throw new CommandError(`${path} ${existsSync(path) ? 'holds no chain' : 'does not exist'}.`, [
      'Run `wellworn export` to write the chains as files.',
    ]);
  });
}

export function soundFiles(paths: string[]): (ChainFile & Required<Pick<ChainFile, 'chain'>>)[] {
  return filesIn(paths).map(({ chain, ...file }) => {
    if (chain) return { ...file, chain };
    throw new CommandError(`${file.file}: ${file.problems.join('; ')}`, ['Fix it, and run `wellworn lint` on it.']);
  });
}

const bundleOf = (bundles: Bundle[], id: string | undefined): Bundle | undefined =>
  bundles.find(({ chains }) => chains.some((chain) => chain.id === id));

/** What an export does not say of a chain's version, the store may. */
function lintFiles(files: ChainFile[], bundles: Bundle[], config: Config): Found[] {
  const versionOf = ({ chain, version }: ChainFile) =>
    version?.tools ? version : bundleOf(bundles, chain?.id)?.version;
  return files.flatMap((one): Found[] => {
    const { file: source, chain, problems } = one;
    if (!chain) return problems.map((message) => ({ source, level: 'error', rule: 'format', message }));
    const version = versionOf(one);
    const filed = files.flatMap((other) => (other.chain && versionOf(other)?.id === version?.id ? other.chain : []));
    const others = new Map(
      [...(bundleOf(bundles, chain.id)?.chains ?? []), ...filed].map((other) => [other.anchor, other]),
    );
    others.delete(chain.anchor);
    const unknown: Problem[] = version
      ? []
      : [
          {
            level: 'warning',
            rule: 'type',
            message: 'its tools are not known, so no call is checked against a schema',
          },
        ];
    return [...unknown, ...lintChain(chain, [...others.values()], version, one.config ?? config)].map((problem) => ({
      source,
      ...problem,
    }));
  });
}

export async function lint(home: Home, paths: string[], options: ReportOptions & { strict?: boolean }): Promise<void> {
  const [given, config] = [filesIn(paths), validConfig(home, 'lint')];
  const bundles = (await readStore(home, (store) => readBundles(store))) ?? [];
  const stored = bundles.flatMap(({ chains }) =>
    chains.map((chain) => ({ file: shortId(chain.id), chain, problems: [] })),
  );
  const files = paths.length ? given : stored;
  if (!files.length) throw noChains(home);
  const problems = lintFiles(files, bundles, config);
  const errors = problems.filter(({ level }) => level === 'error').length;
  const edited = given.filter((file) => file.chain && file.entry?.digest && isEdited(file)).map(({ file }) => file);
  report(
    { chains: files.length, errors, warnings: problems.length - errors, problems, edited },
    options,
    ({ warnings }) => [
      ...problems.map(describe),
      `${count(files.length, 'chain')}: ${count(errors, 'error')}, ${count(warnings, 'warning')}.`,
      ...edited.map(
        (file) =>
          `${file} was edited, so it is not served. Run ${commandFor(home, 'load', file)}, and export it once it is promoted.`,
      ),
    ],
  );
  if (options.strict ? problems.length : errors) process.exitCode = 1;
}

export async function load(home: Home, paths: string[], options: ReportOptions): Promise<void> {
  const config = validConfig(home, 'load');
  // In a folder, a file that nobody edited is only older than the store.
  const files = paths.flatMap((path) => soundFiles([path]).filter((file) => isEdited(file) || statSync(path).isFile()));
  const loaded = await changeStore(home, async (store) => {
    const bundles = await readBundles(store);
    const errors = lintFiles(
      files.map((file) => ({ ...file, config })),
      bundles,
      config,
    ).filter(({ level }) => level === 'error');
    if (errors.length)
      throw new CommandError('Nothing was loaded.', [
        ...errors.map(describe),
        'Fix that, and run `wellworn lint` on the files.',
      ]);
    const done: { file: string; chain: string; revision: number }[] = [];
    for (const {
      file,
      chain: { id, anchor, program },
    } of files) {
      const current = bundleOf(bundles, id)?.chains.find((chain) => chain.id === id && chain.anchor === anchor);
      if (!current) {
        throw new CommandError(`Nothing was loaded: ${home.root} has no chain ${id} at "${anchor}", as ${file} says.`, [
          `Load it into the home that it was exported from. Run ${commandFor(home, 'chains')} to list this one's.`,
        ]);
      }
      if (programDigest(current.program) === programDigest(program)) continue;
      const revision = await loadProgram(store, id, program);
      await addEvent(store, { kind: 'load', actor: ACTOR, chain: id, detail: `revision ${revision}, from ${file}` });
      done.push({ file, chain: id, revision });
    }
    return done;
  });
  if (!loaded) throw noChains(home);
  report({ loaded }, options, () =>
    loaded.length
      ? loaded.flatMap(({ file, chain, revision }) => [
          `Loaded ${file} as revision ${revision} of chain ${shortId(chain)}. It is in shadow until new runs have shown it right.`,
          `The compiler leaves it alone until you run ${commandFor(home, 'unpin', shortId(chain))}.`,
        ])
      : ['No file has an edit that the store lacks.'],
  );
}
