// What keeps steps from being served, counted or within their budget, each with what to do about it. `stats` and `doctor`
// both say these.

import type { BudgetReport } from '../ledger/promise.js';
import { STEPS_OF_KIND } from '../ledger/wording.js';
import { shortId } from '../text/names.js';
import { count, figure, moment, percent } from '../text/numbers.js';
import type { Suggest } from '../text/suggest.js';
import { describeEmbedder } from './embedder.js';
import type { Stats } from './health.js';
import { describeSplit } from './split-scopes.js';

export interface Finding {
  check: string;
  /** A `problem` stops all serving or learning. A `warning` costs some of it, or says that a budget may be exceeded. */
  status: 'ok' | 'warning' | 'problem';
  message: string;
  /** Set on an `ok` if there was nothing to check. */
  skipped?: true;
}

function describeExcess({ agent, kind, budget, audits, evidence }: BudgetReport, suggest: Suggest): string[] {
  const { compared, missed, mostMissed } = audits;
  const signs: string[] = [];
  if (compared) signs.push(`${figure(missed)} of ${count(compared, 'audit')} missed (${percent(missed / compared)})`);
  if (evidence) signs.push(`the best guess for the rules now served is ${percent(evidence.bestGuess)}`);
  const steps = `The ${STEPS_OF_KIND[kind]} of ${agent || 'an unknown agent'}`;
  const chain = mostMissed ? shortId(mostMissed) : undefined;
  return [
    `${steps} may be over their budget of ${percent(budget)}: ${signs.join(', and ')}.`,
    chain
      ? `Run ${suggest('log', '--chain', chain, '--reason', 'audit')} to see the audits of the chain that missed most, and ${suggest('disable', chain)} to stop serving it.`
      : `Run ${suggest('chains')} to find the chain, and then disable it.`,
    `A higher "audit.${kind}" in config.json withdraws a bad rule sooner.`,
  ];
}

export function findingsOf(stats: Stats, suggest: Suggest): Finding[] {
  const { steps, spooled, dropped, unreadableLines, daemonRunning, embedder, configProblem, panic } = stats;
  const findings: Finding[] = [];
  const hosts = stats.fleet?.hosts.filter(({ up }) => up) ?? [];
  const note = (check: string, status: Finding['status'], ...parts: string[]): void =>
    void findings.push({ check, status, message: parts.join(' ') });
  const start = suggest('daemon', 'start');

  if (panic) {
    const since = `Nothing is served: panic since ${moment(panic.at)}, by ${panic.actor}.`;
    note('panic', 'problem', since, `Run ${suggest('resume')} to undo it.`);
  }
  if (configProblem) note('config', 'problem', `Every step goes to the model until this is fixed: ${configProblem}`);
  for (const { level, message } of stats.settingProblems)
    note('config', level === 'error' ? 'problem' : 'warning', `In config.json, ${message}`);
  if (!steps && !spooled)
    note(
      'traffic',
      'problem',
      "No step has arrived. Give your agent's client the shim's `fetch` and this home, or run `wellworn demo`.",
    );
  if (spooled) {
    const next = daemonRunning ? 'The daemon is taking them in.' : `No daemon runs: run ${start}.`;
    note('daemon', daemonRunning ? 'ok' : 'problem', `Not counted yet: ${count(spooled, 'step')} in the spool.`, next);
  } else if (!daemonRunning && !hosts.length) {
    note('daemon', 'problem', `No daemon runs. A shim starts one unless its \`autostart\` is off; so does ${start}.`);
  }
  if (new Set(hosts.map(({ config }) => config)).size > 1)
    note(
      'config',
      'warning',
      "The hosts' configs differ, so they may undo each other's promotions. Give all the same.",
    );
  for (const report of stats.promise)
    if (report.status === 'over') note('promise', 'warning', ...describeExcess(report, suggest));
  if (embedder?.state === 'unavailable') note('embedder', 'warning', ...describeEmbedder(embedder));
  for (const { tool, steps: held, agreed } of stats.notAllowed) {
    const saving = `${suggest('allow', tool)} would have saved up to ${figure(held)} more of ${count(steps, 'call')}.`;
    note('writes', 'warning', saving, `The model did what the chain would have in ${figure(agreed)} of them.`);
  }
  for (const [detail, held] of Object.entries(stats.declined))
    note(
      'requests',
      held === steps ? 'problem' : 'warning',
      `Declined ${figure(held)} of ${count(steps, 'step')}. ${detail}.`,
    );
  for (const split of stats.splitByKey) note('scopes', 'warning', ...describeSplit(split));
  if (stats.storeLost) {
    const { begunAgainAt } = stats.storeLost;
    const since =
      begunAgainAt === null
        ? 'The next daemon begins an empty one.'
        : `An empty one was begun at ${moment(begunAgainAt)}.`;
    const lost = 'This home has lost its store, with all that was learned, disabled or pinned.';
    note('store', 'warning', lost, since, 'If that was not meant, stop the daemon and restore a backup.');
  }
  if (dropped)
    note(
      'spool',
      'warning',
      `Not counted, since the first step: ${count(dropped, 'step')} dropped, as the spool was full, not writable or torn, or the daemon was out of reach.`,
      `Run ${suggest('log', '--events')} to see when.`,
    );
  if (unreadableLines)
    note(
      'spool',
      'warning',
      `Not counted, since the first step: ${count(unreadableLines, 'unreadable line')} of the spool.`,
      `Run ${suggest('log', '--events')} to see when.`,
    );
  return findings;
}
