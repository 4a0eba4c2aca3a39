// What a store holds, as the command line tells it. No table is read, since a migration may change any of them.
import { createHash } from 'node:crypto';

const only = (object, keys) => Object.fromEntries(keys.map((key) => [key, object[key] ?? null]));

const byKey = (_, value) =>
  value?.constructor === Object
    ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
    : value;
const digest = (value) => createHash('sha256').update(JSON.stringify(value, byKey)).digest('hex').slice(0, 16);

function countBy(entries, key) {
  const counts = {};
  for (const entry of entries) counts[entry[key]] = (counts[entry[key]] ?? 0) + 1;
  return counts;
}

/** Only keys that the first release has are taken, so that a later one may add others. */
function essenceOf({ turn, ...step }) {
  const calls = turn?.calls.map((call) => only(call, ['id', 'name', 'args']));
  return [
    only(step, ['id', 'at', 'run', 'scope', 'agent', 'chain', 'outcome', 'reason', 'responseId']),
    turn?.text,
    calls,
  ];
}

export async function ledgerOf({ json }) {
  const log = async (...flags) => (await json('log', '--limit', '1000000', ...flags)).entries;
  // `log` lists imported steps only when it is asked for them.
  const [own, imported, stats] = await Promise.all([log(), log('--outcome', 'imported'), json('stats')]);
  const entries = [...own, ...imported];
  const [steps, events] = ['step', 'event'].map((type) => entries.filter((entry) => entry.type === type));
  return {
    steps: { count: steps.length, byOutcome: countBy(steps, 'outcome'), digest: digest(steps.map(essenceOf)) },
    events: {
      count: events.length,
      byKind: countBy(events, 'kind'),
      digest: digest(events.map((event) => only(event, ['at', 'kind', 'chain', 'step', 'actor']))),
    },
    totals: only(stats, ['steps', 'served', 'audited', 'live', 'spooled', 'unreadableLines', 'panic', 'configProblem']),
    saved: only(stats.saved, ['calls', 'inputTokens', 'outputTokens']),
  };
}

export async function chainsOf({ json }) {
  const { chains } = await json('chains');
  return chains
    .map((chain) => only(chain, ['id', 'agent', 'scope', 'anchor', 'state', 'disabled', 'pinned', 'revision', 'cases']))
    .sort((a, b) => (a.id < b.id ? -1 : 1));
}

/**
 * Each kept revision as `ID@N`, with the number of stored cases that it was run over. `simulate` has to read every
 * program, and the prompt, history and embedding of every case, so one command shows that all of them are there.
 */
export async function revisionsOf({ json }, chains) {
  const simulated = await json('simulate', ...chains.map(({ id }) => id));
  const revisions = simulated.chains.flatMap(({ cases, results }) =>
    results.map(({ name, answered }) => [/\w+@\d+/.exec(name)[0], { cases, answersMost: answered > cases / 2 }]),
  );
  return Object.fromEntries(revisions);
}
