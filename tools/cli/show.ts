// `wellworn show CHAIN`
import type { Home } from '../../runtime/shim/home.js';
import {
  type ChainDetails,
  type ChainSummary,
  listChains,
  readChain,
  type StepReport,
  shortId,
} from '../ledger/chains.js';
import { describeInForce, type InForce, inForce, readVersion } from '../ledger/versions.js';
import { count, figure, moment } from '../wording.js';
import { findChain, noChains, stateOf } from './chains.js';
import { listProgram } from './listing.js';
import { drawProgram } from './mermaid.js';
import { readStore } from './read-store.js';
import { paragraphs, type ReportOptions, report, table } from './terminal.js';

interface ChainReport extends ChainSummary, Pick<ChainDetails, 'demotions' | 'revisions'> {
  program: StepReport[];
  listing: string[];
  mermaid: string;
  versions: InForce | null;
}

const REVISIONS_SHOWN = 5;

function describe(chain: ChainReport, all: boolean): string[] {
  const { id, revision, demotions, agent, version, anchor, served, steps, listing, versions } = chain;
  const revisions = chain.revisions
    .filter((one, age) => all || age < REVISIONS_SHOWN || one.revision === revision)
    .map((one) => [
      ...[one.revision, moment(one.at), one.origin],
      `${one.promoted.length} of ${count(one.steps.length, 'step')} promoted`,
      one.revision === revision ? 'in force' : '',
    ]);
  return paragraphs(
    [
      `chain ${id}  ${stateOf(chain)}, revision ${revision}${demotions ? `, ${count(demotions, 'demotion')} so far` : ''}`,
      `agent ${agent}, version ${shortId(version)}, entered at "${anchor}"`,
      `served ${figure(served)} of ${count(steps, 'step')}`,
    ],
    listing,
    versions ? ['Compiled for', ...table(describeInForce(versions), '  ')] : [],
    revisions.length ? ['Revisions', ...table(revisions, '  ')] : [],
  );
}

export async function show(
  home: Home,
  prefix: string,
  options: ReportOptions & { all?: boolean; mermaid?: boolean },
): Promise<void> {
  const { all = false } = options;
  const found = await readStore(home, async (store): Promise<ChainReport> => {
    const list = await listChains(store);
    const chain = findChain(home, list, prefix, 'show');
    const { program, steps, ...details } = await readChain(store, chain, list);
    const version = await readVersion(store, chain.version);
    return {
      ...chain,
      ...details,
      program: steps,
      listing: listProgram(program, steps, all),
      mermaid: drawProgram(chain.anchor, program, steps).join('\n'),
      versions: version ? inForce(version) : null,
    };
  });
  if (!found) throw noChains(home);
  report(found, options, () => (options.mermaid ? found.mermaid.split('\n') : describe(found, all)));
}
