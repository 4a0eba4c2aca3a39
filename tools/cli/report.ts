// `wellworn report`
import { resolve } from 'node:path';
import type { Store } from '../../daemon/store/tables.js';
import { type Selection, total } from '../../daemon/store/tallies.js';
import type { Home } from '../../runtime/shim/home.js';
import { readChain } from '../ledger/chains.js';
import { type EventEntry, readEntries } from '../ledger/entries.js';
import { hotPaths } from '../ledger/hot.js';
import { NOTHING_COUNTED, readCounted } from '../ledger/stats.js';
import { renderPage } from '../report/page.js';
import { readTimeline } from '../report/timeline.js';
import { statsOf } from './figures.js';
import { findingsOf } from './findings.js';
import { configOf, readStoredHealth } from './health.js';
import { listProgram } from './listing.js';
import { writeOutput } from './output.js';
import { readStore } from './read-store.js';
import { describeSelection, rounded, type SelectOptions, selectionOf } from './selection.js';
import { report } from './terminal.js';

const HOT_PATHS = 10;
const LATEST = 100;

const NOTHING = { timeline: { from: 0, width: 1, bars: [] }, hot: [], deopts: [], drifts: [], listings: new Map() };

async function read(store: Store, home: Home, selection: Selection) {
  const counted = await readCounted(store, selection);
  const listings = new Map<string, string[]>();
  for (const chain of counted.chains) {
    const { program, steps } = await readChain(store, chain, counted.chains);
    listings.set(chain.id, listProgram(program, steps, false));
  }
  const latest = { ...selection, limit: LATEST };
  const parts = {
    listings,
    timeline: await readTimeline(store, selection, total(counted.tallies).steps),
    hot: await hotPaths(store, counted.tallies, configOf(home).config, HOT_PATHS),
    deopts: await readEntries(store, { ...latest, deopts: true }),
    drifts: (await readEntries(store, { ...latest, events: ['demoted', 'drifted', 'withdrawn'] })) as EventEntry[],
  };
  return { counted, parts, stored: await readStoredHealth(store, home) };
}

export async function writeReport(home: Home, given: string | undefined, options: SelectOptions): Promise<void> {
  const selection = rounded(selectionOf(options));
  const {
    counted = NOTHING_COUNTED,
    parts = NOTHING,
    stored,
  } = (await readStore(home, (store) => read(store, home, selection))) ?? {};
  const figures = await statsOf(home, selection, counted, stored);
  const findings = findingsOf(home, figures).filter(({ check }) => check !== 'daemon' || figures.spooled);
  const chosen = describeSelection(selection);
  const file = resolve(given ?? 'wellworn-report.html');
  const about = chosen ? `For ${chosen}` : 'All agents, since the first step';
  writeOutput(file, renderPage({ about, figures, findings, tallies: counted.tallies, ...parts }));
  report({ file, steps: figures.steps }, options, () => [`Wrote ${file}. It may quote words from conversations.`]);
}
