// `wellworn log` and `wellworn deopts`
import { setTimeout as sleep } from 'node:timers/promises';
import { readTallies, total } from '../../daemon/store/tallies.js';
import { lastSeq } from '../../daemon/store/write.js';
import { shapeOf } from '../../runtime/core/messages/message.js';
import type { Home } from '../../runtime/shim/home.js';
import { shortId } from '../ledger/chains.js';
import { type Entry, type Query, readEntries } from '../ledger/entries.js';
import { stepsBy } from '../ledger/hot.js';
import { moment } from '../wording.js';
import { describeReasons } from './figures.js';
import { readStore } from './read-store.js';
import { rounded, type SelectOptions, selectionOf } from './selection.js';
import { commandFor, paragraphs, print, report } from './terminal.js';

type LogOptions = SelectOptions &
  Pick<Query, 'run' | 'chain' | 'outcome' | 'reason' | 'limit'> & { events?: boolean; follow?: boolean };

const FOLLOW_EVERY_MS = 500;
const FOLLOWED_AT_ONCE = 5000;
const SHOWN_ID = 12;

function describeEntry(entry: Entry): string {
  const start = `${moment(entry.at)}  `;
  if (entry.type === 'event') {
    const { kind, chain, step, detail, actor } = entry;
    const about = chain ? `chain ${shortId(chain)}${step ? ` step ${step}` : ''}: ` : '';
    return `${start}${'*'.padEnd(SHOWN_ID)}  ${kind.padEnd(8)} ${about}${detail}${actor ? ` (by ${actor})` : ''}`;
  }
  const { id, outcome, deopt, agent, turn, reason, detail, agreed } = entry;
  const why = outcome === 'live' ? `  ${reason}${detail ? `: ${detail}` : ''}` : '';
  const compared = agreed === null ? '' : agreed ? '  [the chain agreed]' : '  [the chain differed]';
  const did = turn ? shapeOf({ role: 'assistant', ...turn }) : '(no answer)';
  return `${start}${id.slice(0, SHOWN_ID)}  ${(deopt ? 'deopt' : outcome).padEnd(8)} ${agent ?? '-'} → ${did}${why}${compared}`;
}

const explainHint = (home: Home, entries: Entry[]): string[] => {
  const step = entries.findLast((entry) => entry.type === 'step');
  return step ? [`Run ${commandFor(home, 'explain', step.id.slice(0, SHOWN_ID))} to see why.`] : [];
};

async function follow(home: Home, query: Query, json: boolean | undefined): Promise<void> {
  for (let next = query; process.stdout.writable; ) {
    const [entries, last] = (await readStore(
      home,
      async (store) => [await readEntries(store, next), await lastSeq(store)] as const,
    )) ?? [[], 0];
    print(...entries.map((entry) => (json ? JSON.stringify(entry) : describeEntry(entry))));
    const more = next.after !== undefined && entries.length === next.limit;
    next = { ...query, limit: FOLLOWED_AT_ONCE, after: more ? entries.at(-1)?.seq : last };
    if (!more) await sleep(FOLLOW_EVERY_MS);
  }
}

export async function log(home: Home, options: LogOptions): Promise<void> {
  const query = { ...options, ...selectionOf(options) };
  if (options.follow) return follow(home, query, options.json);
  const entries = (await readStore(home, (store) => readEntries(store, query))) ?? [];
  report({ entries }, options, () =>
    entries.length
      ? paragraphs(entries.map(describeEntry), explainHint(home, entries))
      : [`Nothing like that is in the ledger. Run ${commandFor(home, 'doctor')} if you expected something.`],
  );
}

export async function deopts(home: Home, options: LogOptions): Promise<void> {
  const selection = rounded(selectionOf(options));
  const [tallies, entries] = (await readStore(
    home,
    async (store) =>
      [
        await readTallies(store, selection),
        await readEntries(store, { ...options, ...selection, deopts: true }),
      ] as const,
  )) ?? [[], []];
  const live = tallies.filter(
    ({ outcome, chain }) => outcome === 'live' && (chain ?? '').startsWith(options.chain ?? ''),
  );
  const reasons = stepsBy(
    live.filter(({ deopt, reason }) => deopt && reason === (options.reason ?? reason)),
    ({ reason }) => reason,
  );
  report({ live: total(live).steps, reasons, deopts: entries }, options, (found) =>
    Object.keys(reasons).length
      ? paragraphs(
          describeReasons('Deopts', reasons, found.live),
          entries.map(describeEntry),
          explainHint(home, entries),
        )
      : [`No deopts. Run ${commandFor(home, 'stats')} to see why other steps went to the model.`],
  );
}
