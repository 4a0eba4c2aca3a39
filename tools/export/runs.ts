// Reads whole runs back from the store: one as a recording, or many as rollouts.

import { loadHistories, loadTexts } from '../../daemon/store/cases.js';
import type { StepRow, Store } from '../../daemon/store/tables.js';
import type { Selection } from '../../daemon/store/tallies.js';
import { reportId } from '../../daemon/watch.js';
import { canonical, digest } from '../../runtime/core/json.js';
import { type Message, type Turn, turnKey } from '../../runtime/core/messages/message.js';
import { findClock } from '../../runtime/core/text/clock.js';
import { holesOf } from '../../runtime/core/text/template.js';
import { inForce, readVersion } from '../ledger/versions.js';
import { RECORDING_FORMAT, type Recording } from '../testing/recording.js';
import { moment } from '../wording.js';

const MOST_STEPS = 100_000;

/** Steps that got no whole answer, or whose history is gone, are left out. */
async function withHistories<Row extends Pick<StepRow, 'history' | 'turn'>>(store: Store, rows: Row[]) {
  const historyOf = await loadHistories(
    store,
    rows.flatMap(({ history }) => history ?? []),
  );
  return rows.flatMap((row) => {
    const messages = row.history === null ? undefined : historyOf(row.history);
    return messages && row.turn ? [{ ...row, messages, turn: JSON.parse(row.turn) as Turn }] : [];
  });
}

export async function recordingOf(store: Store, run: string, scope: string): Promise<Recording | undefined> {
  const rows = await store
    .selectFrom('steps')
    .selectAll()
    .where('run', '=', run)
    .where('scope', '=', scope)
    .orderBy('at')
    .orderBy('seq')
    .execute();
  const all = await withHistories(store, rows);
  // Runs with no name that open alike and get the same reply share an id.
  const keyOf = ({ prompt, history, turn }: (typeof all)[number]): string => canonical([prompt, history, turn]);
  const played = [...new Map(all.map((row) => [keyOf(row), row])).values()];
  const prompts = await loadTexts(
    store,
    played.flatMap(({ prompt }) => prompt ?? []),
  );
  const reports = store
    .selectFrom('events')
    .select('id')
    .where('id', 'in', [reportId(run), reportId(run, scope)]);
  const bad = (await reports.execute()).length > 0;

  const recording: Recording = {
    ...RECORDING_FORMAT,
    run,
    scope,
    at: moment(rows[0]?.at ?? 0),
    versions: {},
    steps: [],
  };
  let [history, lastPrompt]: [Message[], string | undefined] = [[], undefined];
  for (const { id, outcome, reason, messages, turn, ...row } of played) {
    const [version, prompt] = [await readVersion(store, row.version), prompts.get(row.prompt ?? '')];
    if (!version || prompt === undefined) continue;
    const { agent, signature, host, model, snapshot, settings } = version;
    const hashes = inForce(version);
    const tools = version.tools.map(({ name, ...tool }) => ({ name, version: hashes.tools[name] ?? '', ...tool }));
    recording.versions[version.id] = {
      agent,
      signature,
      host,
      model,
      snapshot,
      promptVersion: hashes.prompt,
      settings,
      tools,
    };
    const differs = history.findIndex((message, index) => canonical(message) !== canonical(messages[index]));
    const retrieved = version.template.length > 1 ? holesOf(version.template, findClock(prompt).text) : undefined;
    recording.steps.push({
      ...{
        id,
        version: version.id,
        outcome,
        reason: reason ?? undefined,
        bad: (bad && outcome === 'served') || undefined,
      },
      ...(prompt !== lastPrompt && { prompt, retrieved }),
      keeps: differs < 0 ? undefined : differs,
      messages: messages.slice(differs < 0 ? history.length : differs),
      turn,
    });
    [history, lastPrompt] = [[...messages, turn], prompt];
  }
  return recording.steps.length ? recording : undefined;
}

/** A task is named by how it opens. */
export function taskName(messages: Message[], key: string): string {
  const opening = messages.find(({ role }) => role === 'user')?.text ?? '';
  return `${digest(key, 8)} ${opening.replace(/\s+/g, ' ').slice(0, 60)}`.trim();
}

/** Each step that no other one goes on from ends a rollout. So runs that share an id still count as several. */
export async function storedRollouts(
  store: Store,
  { from = 0, to = Number.MAX_SAFE_INTEGER, agent, scope }: Selection,
) {
  const rows = await store
    .selectFrom('steps')
    .select(['run', 'scope', 'agent', 'task', 'history', 'turn'])
    .where((row) => row.and([row('at', '>=', from), row('at', '<', to), row.and({ agent, scope })]))
    .orderBy('seq', 'desc')
    .limit(MOST_STEPS)
    .execute();
  const steps = await withHistories(store, rows.reverse());
  const continued = new Set(
    steps.flatMap(({ run, messages }) => {
      const index = messages.findLastIndex(({ role }) => role === 'assistant');
      return index < 0 ? [] : `${run} ${index} ${turnKey(messages[index] as Turn)}`;
    }),
  );
  return steps
    .filter(({ run, messages, turn }) => !continued.has(`${run} ${messages.length} ${turnKey(turn)}`))
    .map(({ messages, turn, ...row }) => ({
      task: taskName(messages, canonical([row.scope, row.agent, row.task])),
      messages: [...messages, turn],
    }));
}
