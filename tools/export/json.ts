// Lays out chains as the files of a home, from which a frozen shim can serve.

import { join } from 'node:path';
import { CATALOG_FORMAT } from '../../runtime/core/chain/catalog.js';
import { CHAIN_FORMAT } from '../../runtime/core/chain/chain-file.js';
import type { Config } from '../../runtime/core/config.js';
import { listProgram } from '../listing/program.js';
import { readableJson } from '../text/json.js';
import type { Bundle } from './bundle.js';

/** Gives the files' texts by their names. */
export function jsonFiles(bundles: Bundle[], config: Config, salt: string): Map<string, string> {
  const versions = bundles.map(({ version }) => version);
  const current = bundles.flatMap(({ version, current }) =>
    current ? [[version.signature, { name: version.snapshot, since: 0 }]] : [],
  );
  const chains = bundles.flatMap(({ version, chains }) =>
    chains.map(({ id, anchor, program, steps }): [string, object] => [
      join('chains', version.chains[anchor]?.file ?? ''),
      { ...CHAIN_FORMAT, id, agent: version.agent, anchor, listing: listProgram(program, steps, false), program },
    ]),
  );
  const values: [string, object][] = [
    ...chains,
    [join('chains', 'index.json'), { ...CATALOG_FORMAT, versions, snapshots: Object.fromEntries(current) }],
    ['config.json', { version: 1, ...config, modelDir: undefined }],
  ];
  return new Map([
    ...values.map(([name, value]) => [name, `${readableJson(value)}\n`] as const),
    ['salt', `${salt}\n`],
  ]);
}
