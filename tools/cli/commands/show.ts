// `wellworn show CHAIN`

import type { Command } from 'commander';
import {
  type ChainDetails,
  type ChainSummary,
  listChains,
  type RuleReport,
  readChain,
} from '../../../daemon/store/reports/chains.js';
import { readVersion } from '../../../daemon/store/reports/versions.js';
import { configOf } from '../../health/config.js';
import { describeInForce, type InForce, inForce } from '../../ledger/versions.js';
import { listCertificate } from '../../listing/certificate.js';
import { drawProgram } from '../../listing/mermaid.js';
import { listProgram } from '../../listing/program.js';
import { paragraphs, table } from '../../text/layout.js';
import { shortId } from '../../text/names.js';
import { count, figure, moment } from '../../text/numbers.js';
import { findChain, noChains, stateOf } from '../access/chains.js';
import { readStore } from '../access/store.js';
import { addReport } from '../invocation/define.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';

interface ChainReport extends ChainSummary, Pick<ChainDetails, 'certificates' | 'demotions' | 'revisions'> {
  program: RuleReport[];
  listing: string[];
  mermaid: string;
  versions: InForce | null;
}

const REVISIONS_SHOWN = 5;

function describe(chain: ChainReport, all: boolean): string[] {
  const { id, revision, demotions, agent, version, anchor, served, steps, listing, versions } = chain;
  const revisions = chain.revisions
    .filter((kept, age) => all || age < REVISIONS_SHOWN || kept.revision === revision)
    .map((kept) => [
      kept.revision,
      moment(kept.at),
      kept.origin,
      `${kept.promoted.length} of ${count(kept.steps.length, 'step')} promoted`,
      kept.revision === revision ? 'in force' : '',
    ]);
  return paragraphs(
    [
      `chain ${id}  ${stateOf(chain)}, revision ${revision}${demotions ? `, ${count(demotions, 'demotion')} so far` : ''}`,
      `agent ${agent}, version ${shortId(version)}, entered at "${anchor}"`,
      `served ${figure(served)} of ${count(steps, 'step')}`,
    ],
    listing,
    ...chain.certificates.map(listCertificate),
    versions ? ['Compiled for', ...table(describeInForce(versions), '  ')] : [],
    revisions.length ? ['Revisions', ...table(revisions, '  ')] : [],
  );
}

async function show(
  cli: Invocation,
  prefix: string,
  options: ReportOptions & { all?: boolean; mermaid?: boolean },
): Promise<void> {
  const { all = false } = options;
  const found = await readStore(cli, async (store): Promise<ChainReport> => {
    const list = await listChains(store);
    const chain = findChain(cli, list, prefix, 'show');
    const { program, rules, ...details } = await readChain(store, chain, list, configOf(cli.home).config);
    const version = await readVersion(store, chain.version);
    return {
      ...chain,
      ...details,
      program: rules,
      listing: listProgram(program, rules, all),
      mermaid: drawProgram(chain.anchor, program, rules).join('\n'),
      versions: version ? inForce(version) : null,
    };
  });
  if (!found) throw noChains(cli);
  cli.report(found, options, () => (options.mermaid ? found.mermaid.split('\n') : describe(found, all)));
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'show <chain>',
    description: 'print a chain as a program, given its id or the start of it',
    example: 'show 3fa9',
  })
    .option('--all', 'leave out no step, guard, label or revision')
    .option('--mermaid', 'print it as a Mermaid flowchart')
    .action((chain, options) => show(cli, chain, options));
}
