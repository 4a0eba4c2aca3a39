// `wellworn rollback CHAIN`

import type { Command } from 'commander';
import { rollBackChain } from '../../../daemon/steer.js';
import { revisionsOf } from '../../../daemon/store/revisions.js';
import { shortId } from '../../text/names.js';
import { addReport } from '../invocation/define.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation, ReportOptions } from '../invocation/invocation.js';
import { parseWholeNumber } from '../invocation/values.js';
import { changeChain } from '../steering/chain.js';

function rollback(cli: Invocation, prefix: string, options: ReportOptions & { to?: number }): Promise<void> {
  return changeChain(cli, prefix, options, {
    command: 'rollback',
    undo: 'unpin',
    async apply(store, { id, revision: current }) {
      const kept = await revisionsOf(store, id);
      const target = kept.find(({ revision }) => (options.to ? revision === options.to : revision < current));
      if (!target) {
        throw new CommandError(`Chain ${shortId(id)} has no revision ${options.to ?? `before ${current}`}.`, [
          `It has ${kept.map(({ revision }) => revision).join(', ')}. To stop it instead, run ${cli.suggest('disable', shortId(id))}.`,
        ]);
      }
      return rollBackChain(store, id, target, cli.actor);
    },
  });
}

export function define(program: Command, cli: Invocation): void {
  addReport(program, {
    usage: 'rollback <chain>',
    description: "put a chain's earlier program in force, and pin it",
    example: 'rollback 3fa9',
  })
    .option('--to <revision>', 'the revision (default: the one before)', parseWholeNumber)
    .action((chain, options) => rollback(cli, chain, options));
}
