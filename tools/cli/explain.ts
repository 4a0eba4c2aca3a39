// `wellworn explain STEP`
import type { Home } from '../../runtime/shim/home.js';
import { findSteps } from '../ledger/entries.js';
import { type Explanation, explainStep } from '../ledger/explain.js';
import { describeInForce } from '../ledger/versions.js';
import { duration, moment } from '../wording.js';
import { readStore } from './read-store.js';
import { CommandError, commandFor, paragraphs, type ReportOptions, report, table, warn } from './terminal.js';

const LONGEST_TEXT = 300;

const clip = (text: string): string => (text.length > LONGEST_TEXT ? `${text.slice(0, LONGEST_TEXT)}…` : text);

function describe(found: Explanation): string[] {
  const { id, at, ms, outcome, deopt, reason, agreed, turn, message, chain, revision, step, versions, guards } = found;
  const answer =
    turn?.calls.map(({ name, args }) => `${name}(${JSON.stringify(args)})`).join(', ') || JSON.stringify(turn?.text);
  const facts = [
    ['when', `${moment(at)}, for ${duration(ms)}`],
    ['run', `${found.run} of ${found.agent ?? 'an unknown agent'}, in scope ${found.scope}`],
    ['message', message && clip(JSON.stringify(message))],
    ['at', found.anchor],
    [outcome === 'served' ? 'the chain' : 'the model', answer ? clip(answer) : 'gave no whole answer'],
    ['compared', agreed !== null && `the chain would have done ${agreed ? 'the same' : 'otherwise'}`],
  ].filter((row): row is string[] => Boolean(row[1]));
  const origins = found.arguments.flatMap(({ tool, name, type, value, expression, from }) => [
    `  ${tool ? `${tool}.` : ''}${name}: ${type} = ${value === undefined ? '(no value)' : clip(JSON.stringify(value))}`,
    `    from ${from.join(' and ')}: ${expression}`,
  ]);
  const ran = revision === null ? [] : [['chain', `${chain}, revision ${revision}${step ? `, step ${step}` : ''}`]];
  return paragraphs(
    [`step ${id}  ${deopt ? 'deopt' : outcome}${outcome === 'live' ? `: ${reason}` : ''}`, ...table(facts, '  ')],
    guards.length
      ? [
          'Guards',
          ...table(
            guards.map(({ guard, verdict, detail }) => [guard, verdict, detail]),
            '  ',
          ),
        ]
      : [],
    origins.length ? [outcome === 'served' ? 'Arguments' : 'Arguments, as the chain had them', ...origins] : [],
    versions ? ['In force', ...table([...describeInForce(versions), ...ran], '  ')] : [],
  );
}

export function notInLedger(home: Home, what: string, id: string): CommandError {
  return new CommandError(`No ${what} in the ledger has the id "${id}".`, [
    `Run ${commandFor(home, 'log')} to list the latest, or ${commandFor(home, 'doctor')} to see whether steps wait in the spool.`,
  ]);
}

export async function explain(home: Home, id: string, options: ReportOptions): Promise<void> {
  const found = await readStore(home, async (store) => {
    const [row, ...others] = await findSteps(store, id.trim());
    return row && { ...(await explainStep(store, row)), others: others.map((other) => other.id) };
  });
  if (!found) throw notInLedger(home, 'step', id);
  const [other] = found.others;
  if (other)
    warn(
      `warning: several steps have that id. This is the newest; ${commandFor(home, 'explain', other)} shows the one before.`,
    );
  report(found, options, describe);
}
