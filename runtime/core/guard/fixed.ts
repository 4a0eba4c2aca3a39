// The guard over chains that are held in memory, with no home and no daemon. It decides as the mode `frozen` does.

import { type Embed, fixedEmbedder } from '../../shim/embedding.js';
import type { VersionEntry } from '../chain/catalog.js';
import { CHAIN_FORMAT, type Program } from '../chain/chain.js';
import type { Config } from '../config.js';
import { own } from '../json.js';
import type { StepRequest } from '../messages/message.js';
import { Audits } from './audits.js';
import { type Decision, decide, type Shelf } from './decide.js';
import { Memory } from './memory.js';
import { type Trace, traceOf } from './trace.js';

export interface Fixed {
  version: VersionEntry;
  /** By the chain's id. */
  programs: Record<string, Program>;
  config: Config;
}

export function decideFrozen(trace: Trace, library: Shelf, embed: Embed | undefined): Promise<Decision> {
  const means = { library, memory: new Memory(), audits: new Audits(), embed: fixedEmbedder(embed) };
  return decide(trace, trace.request, 'frozen', means);
}

/** The request is taken to have the version's model, tools and settings. Its prompt is checked. */
export async function decideFixed(
  { version, programs, config }: Fixed,
  request: StepRequest,
  embed: Embed | undefined,
): Promise<Decision & { trace: Trace }> {
  const trace = traceOf({ scope: version.scope }, '', request);
  const shelf: Shelf = {
    ...{ config, fault: undefined, panicked: false, leased: true },
    snapshots: { [trace.signature]: { name: version.snapshot, since: 0 } },
    versionsOf: () => [version],
    versionsIn: () => [version],
    chain({ id }) {
      const program = own(programs, id);
      return program ? { ...CHAIN_FORMAT, id, anchor: trace.anchor, program } : new Error('it is missing');
    },
    refresh() {},
  };
  return { ...(await decideFrozen(trace, shelf, embed)), trace };
}
