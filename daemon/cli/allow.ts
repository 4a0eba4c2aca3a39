// `wellworn allow TOOL`
import { existsSync, realpathSync } from 'node:fs';
import { type Config, readConfig } from '../../runtime/config.js';
import { type Home, prepareHome, writeAtomically } from '../../runtime/home/home.js';
import { own } from '../../runtime/json.js';
import { mayServe, policyFor } from '../../runtime/policy.js';
import type { Setup } from '../../runtime/trace.js';
import type { Store } from '../store/tables.js';
import { readStore } from './read-store.js';
import { CommandError, commandFor, type ReportOptions, report, warn } from './terminal.js';

async function offeredTools(store: Store): Promise<string[]> {
  const setups = await store
    .selectFrom('texts')
    .where('hash', 'in', store.selectFrom('versions').select('setup'))
    .select('text')
    .execute();
  return setups.flatMap(({ text }) => (JSON.parse(text) as Setup).tools.map(({ name }) => name));
}

function configToEdit(home: Home, tool: string): Config {
  try {
    return readConfig(home.config);
  } catch (error) {
    const advice = `Nothing was changed. Fix the file, then run ${commandFor(home, 'allow', tool)} again.`;
    throw new CommandError((error as Error).message, [advice]);
  }
}

export async function allow(home: Home, tool: string, options: ReportOptions): Promise<void> {
  if (!tool)
    throw new CommandError('The name of the tool is empty.', [`Run ${commandFor(home, 'stats')} to see which wait.`]);
  // The store only serves to catch a typing error, so a broken one does not stand in the way.
  const seen = (await readStore(home, offeredTools).catch(() => undefined))?.includes(tool) ?? false;

  const before = configToEdit(home, tool);
  const entry = own(before.tools, tool);
  const config: Config = { version: 1, ...before, tools: { ...before.tools, [tool]: { ...entry, serve: true } } };
  prepareHome(home);
  // A config that links to a file under version control stays a link.
  const file = existsSync(home.config) ? realpathSync(home.config) : home.config;
  writeAtomically(file, `${JSON.stringify(config, null, 2)}\n`);

  const overriddenFor = Object.keys(config.agents ?? {}).filter((agent) => !mayServe(policyFor(config, agent), tool));
  if (!seen) warn(`warning: no request so far has offered a tool named ${tool}. Check the spelling.`);
  for (const agent of overriddenFor) warn(`warning: the entry for the agent ${agent} still forbids it.`);
  report({ tool, config: home.config, changed: entry?.serve !== true, seen, overriddenFor }, options, ({ changed }) => [
    `${changed ? 'Allowed' : 'Already allowed:'} ${tool} in ${home.config}.`,
    'Its calls are served wherever a promoted step makes them. Running agents need no restart.',
  ]);
}
