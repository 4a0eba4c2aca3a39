// `wellworn simulate CHAIN…`
import { existsSync } from 'node:fs';
import { loadCases, loadVectors } from '../../daemon/store/cases.js';
import { programAt, revisionsOf } from '../../daemon/store/revisions.js';
import type { Store } from '../../daemon/store/tables.js';
import { policyFor } from '../../runtime/core/policy.js';
import type { Home } from '../../runtime/shim/home.js';
import { type Result, type Rival, simulate as rank } from '../export/simulate.js';
import { type ChainSummary, listChains, readChain, shortId } from '../ledger/chains.js';
import { readVersion } from '../ledger/versions.js';
import { count, figure, percent } from '../wording.js';
import { findChain, noChains } from './chains.js';
import { validConfig } from './health.js';
import { soundFiles } from './lint.js';
import { readStore } from './read-store.js';
import { CommandError, commandFor, paragraphs, type ReportOptions, report, table } from './terminal.js';

type Entered = Rival & { chain: ChainSummary };

/** An id stands for all kept revisions, and `ID@N` for one. A file is entered beside the revision in force. */
async function rivalsNamed(store: Store, home: Home, list: ChainSummary[], given: string): Promise<Entered[]> {
  const stored = async (chain: ChainSummary, wanted?: number): Promise<Entered[]> => {
    const rivals: Entered[] = [];
    for (const { revision, through } of await revisionsOf(store, chain.id)) {
      const program = revision === (wanted ?? revision) ? await programAt(store, chain.id, revision) : undefined;
      const name = `${shortId(chain.id)}@${revision}${revision === chain.revision ? ' (in force)' : ''}`;
      if (program) rivals.push({ name, program, through, chain });
    }
    if (rivals.length) return rivals;
    throw new CommandError(`Chain ${shortId(chain.id)} has no revision ${wanted}.`, [
      `Run ${commandFor(home, 'show', chain.id, '--all')} to list them.`,
    ]);
  };
  const [, id, revision] = /^([\da-f]+)(?:@(\d+))?$/.exec(given) ?? [];
  if (id && !existsSync(given))
    return stored(findChain(home, list, id, 'simulate'), revision ? Number(revision) : undefined);
  const rivals: Entered[] = [];
  for (const {
    file,
    chain: { id: its, program },
    entry,
  } of soundFiles([given])) {
    const chain = findChain(home, list, its, 'simulate');
    const exported = (await revisionsOf(store, its)).find((one) => one.revision === entry?.revision);
    rivals.push(
      { name: file, program, through: exported?.through ?? Infinity, chain },
      ...(await stored(chain, chain.revision)),
    );
  }
  return rivals;
}

function describe(
  { chain, anchor, cases, results }: { chain: string; anchor: string; cases: number; results: Result[] },
  errors: boolean,
): string[] {
  const rows = results.map(
    ({ name, answered, agreed, agreement, withinBudget, savings, size, unseen, errors: failed }, index) => [
      ...[index + 1, name],
      agreement === null
        ? 'answers none'
        : `${percent(agreement)} (${figure(agreed)} of ${figure(answered)})${withinBudget ? '' : ', over budget'}`,
      ...[percent(savings), size, unseen],
      ...(errors
        ? [`answers ${figure(failed.answered)} of ${figure(failed.injected)}, writes ${figure(failed.wrote)}`]
        : []),
    ],
  );
  return [
    `Chain ${shortId(chain)} at "${anchor}", over ${count(cases, 'stored case')}:`,
    ...table([
      ['', 'PROGRAM', 'AGREEMENT', 'SAVINGS', 'SIZE', 'UNSEEN', ...(errors ? ['AFTER A TOOL ERROR'] : [])],
      ...rows,
    ]),
  ];
}

export async function simulate(
  home: Home,
  named: string[],
  options: ReportOptions & { errors?: number | true },
): Promise<void> {
  const [config, errors] = [validConfig(home, 'simulate'), Number(options.errors ?? 0)];
  const chains = await readStore(home, async (store) => {
    const list = await listChains(store, []);
    const rivals = new Map<string, Entered>();
    for (const given of named)
      for (const rival of await rivalsNamed(store, home, list, given)) rivals.set(rival.name, rival);
    const ranked = [];
    for (const chain of new Set([...rivals.values()].map((rival) => rival.chain))) {
      const cases = await loadCases(store, chain.id, (await readVersion(store, chain.version))?.template ?? []);
      await loadVectors(store, cases);
      const its = [...rivals.values()].filter((rival) => rival.chain === chain);
      const results = rank(
        its,
        cases,
        (await readChain(store, chain, [])).steps,
        policyFor(config, chain.agent),
        errors,
      );
      ranked.push({ chain: chain.id, anchor: chain.anchor, cases: cases.length, results });
    }
    return ranked;
  });
  if (!chains) throw noChains(home);
  report({ chains }, options, () =>
    paragraphs(...chains.map((one) => describe(one, errors > 0)), [
      'A program does better on the cases that it was compiled from than on unseen ones. This is no evidence for serving.',
    ]),
  );
}
