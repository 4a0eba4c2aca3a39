// Decides which rules of one version may be served, and says of each of the others what it lacks.

import type { Standing } from '../../runtime/core/chain/catalog.js';
import { groupBy, sumBy } from '../../runtime/core/group.js';
import type { Kind, Policy, Pool } from '../../runtime/core/policy.js';
import { mayServe, poolOf } from '../../runtime/core/policy.js';
import type { Settings } from '../../runtime/core/settings.js';
import { countTasks } from '../case.js';
import { betOn } from './bet.js';
import type { Certificate } from './certificate.js';
import { certify, cleanRunsNeeded } from './certificate.js';
import { runsOf } from './runs.js';
import type { Trial } from './trial.js';
import { bySeq } from './trial.js';

/** A rule of the programs in force. */
export interface Candidate {
  rule: string;
  tools: string[];
  /** The same for rules that do the very same, in whichever chain. */
  action: string;
  before?: Pick<Verdict, 'state' | 'threshold' | 'kind' | 'budget'> & { demotions: number };
  /** Set if something else than its tools keeps it from being served: its chain is disabled, or it is a safety check. */
  barred?: string;
  /** Set if it may not lean on the others' record, though it may be served. */
  ownPool?: string;
  /** Its own record begins after this step, at which it drifted. */
  since?: number;
}

/** The trials that bear on a version, of all its rules past and present. */
export interface Trials {
  own: Trial[];
  /** Those of the versions before an edit of the prompt. For writes and replies, only if an operator has vouched for it. */
  beforeEdit?: Trial[];
  /** Those of an imported log that matches the version. */
  logged?: Trial[];
}

export interface Verdict {
  state: Standing['state'];
  /** What it was judged for. */
  kind: Kind;
  budget: number;
  /** The least score at which it is served. 1 if it was never promoted. */
  threshold: number;
  /** The least share of its steps to audit. */
  audit: number;
  /** Its own record. */
  cases: number;
  tasks: number;
  misses: number;
  /** Why it is not promoted, in words. */
  lacks: string | null;
}

/** A certificate as it is stored. It rests on trials from before an edit if the version's own would not give one. */
export interface StoredCertificate extends Certificate {
  /** The rules that were judged by it. */
  rules: string[];
  /** Set if those may not be served. */
  apart?: true;
  fromBeforeEdit?: true;
}

const asPercent = (share: number): string => `${Number((100 * share).toPrecision(2))}%`;
const missesIn = (trials: Trial[]): number => trials.filter(({ right }) => !right).length;

/**
 * A rule that may not be served is certified apart, with those that are barred for the same reason. So its record dilutes
 * no other's misses, and it can be served as soon as it is allowed.
 */
function poolFor(tools: string[], { barred, ownPool }: Partial<Candidate>, policy: Policy): Pool & { apart?: true } {
  const pool = poolOf(policy, tools);
  const bars = [...tools.filter((tool) => !mayServe(policy, tool)), ...(barred ? [barred] : [])];
  const reasons = [...bars, ...(ownPool ? [ownPool] : [])];
  if (!reasons.length) return pool;
  return { ...pool, name: `${pool.name} (${reasons.join(', ')})`, ...(bars.length > 0 && { apart: true }) };
}

/** A log's host and settings are not known. So it counts only while enough live trials are within the budget by themselves. */
function confirmed(logged: Trial[], live: Trial[], pool: Pool, settings: Settings): Trial[] {
  const sure = live.filter(({ score }) => score >= settings.fits.sureEnough);
  const isEnough =
    logged.length > 0 && runsOf(sure).length >= settings.leastLiveShare * cleanRunsNeeded(pool, settings);
  if (!isEnough || missesIn(sure) > pool.budget * sure.length) return [];
  // The log may hold runs that a shim saw too.
  const liveTasks = new Set(live.map(({ task }) => task));
  return logged.filter(({ task }) => !liveTasks.has(task));
}

function certificateOf(
  pool: Pool,
  { own, beforeEdit = [], logged = [] }: Trials,
  settings: Settings,
): StoredCertificate {
  const live = [...beforeEdit, ...own];
  const certificate = certify(pool, [...confirmed(logged, live, pool, settings), ...live], settings);
  const leansOnPast = beforeEdit.length > 0 && certify(pool, own, settings).threshold === null;
  return leansOnPast ? { ...certificate, rules: [], fromBeforeEdit: true } : { ...certificate, rules: [] };
}

/** What a pool lacks for a certificate, in words. */
function lackOfPool(certificate: Certificate, settings: Settings): string {
  const { name, budget, bets } = certificate;
  const clean = bets.findLast(({ misses, trials }) => misses <= budget * trials) ?? bets[0];
  const { runs = 0, misses = 0, trials = 0 } = clean?.runs ? clean : (bets.at(-1) ?? {});
  if (misses > budget * trials)
    return `the ${name} pool missed ${misses} of ${trials}, too many to show ${asPercent(budget)}`;
  // After a miss, nobody can say how many it will take.
  const wanted = misses ? 0 : cleanRunsNeeded(certificate, settings) - runs;
  return `${wanted > 0 ? `${wanted} ` : ''}more agreeing cases in the ${name} pool`;
}

/** The trials of one action, and those of them that are of this version. */
interface OwnRecord {
  all: Trial[];
  own: Trial[];
}

const sureIn = ({ own }: OwnRecord, { threshold, budget }: Certificate): Trial[] =>
  own.filter(({ score }) => score >= (threshold ?? 1 - budget));
const isMostlyRight = (trials: Trial[]): boolean => trials.length > 2 * missesIn(trials);

/** What a rule's own record has against it, in words. */
function faultOfRule(record: OwnRecord, certificate: Certificate): string | undefined {
  const { own } = record;
  if (isMostlyRight(sureIn(record, certificate)) || missesIn(own) <= Math.max(1, certificate.budget * own.length))
    return undefined;
  return `the model does something else ${asPercent(missesIn(own) / own.length)} of the time`;
}

/** What a rule's own record lacks, in words. A new read or reply needs only to have been right once. */
function lackOfRule({ before }: Candidate, record: OwnRecord, certificate: Certificate, settings: Settings) {
  const { kind, budget, threshold } = certificate;
  const { ofWrite, afterDemotion, mostDoublings } = settings.ownRecord;
  const demotions = Math.min(before?.demotions ?? 0, mostDoublings);
  const least = kind === 'write' ? Math.ceil(ofWrite / budget) : 1;
  const needed = demotions ? Math.max(least, afterDemotion) * 2 ** demotions : least;
  const wanted = needed - runsOf(record.all.filter(({ right }) => right)).length;
  if (wanted > 0) return `${wanted} more agreeing cases of its own`;
  return threshold === null || isMostlyRight(sureIn(record, certificate))
    ? undefined
    : `more agreeing cases of its own, with a score of ${threshold} or more`;
}

/**
 * Trials can be lost, as when runs are forgotten or an upgrade predicts them anew. A promotion outlasts those that it rested
 * on, until the others speak against it or its terms change.
 */
function promotionStands({ before, ownPool }: Candidate, { kind, budget, threshold, bets }: Certificate): boolean {
  if (before?.state !== 'promoted' || before.kind !== kind || before.budget !== budget || ownPool) return false;
  const bet = bets.findLast((one) => one.threshold >= before.threshold) ?? bets[0];
  return threshold !== null || (!bets.some(({ ended }) => ended) && (bet?.wrong ?? 0) <= budget);
}

/**
 * A certificate is about the traffic that was tested. A rule that joins it later may bring much of its own, so it shows by
 * the same test that its misses alone would not spend the pool's budget.
 */
function lackOfJoiner({ all }: OwnRecord, ofPool: Trial[], certificate: Certificate, settings: Settings) {
  const traffic = (trials: Trial[]): number => sumBy(trials, ({ chance }) => 1 / chance);
  const isAbove = ({ score }: Trial): boolean => score >= (certificate.threshold ?? 1);
  const own = all.filter(isAbove);
  const share = traffic(own) / traffic(ofPool.filter((trial) => isAbove(trial) && trial.seq >= (own[0]?.seq ?? 0)));
  const budget = certificate.budget / Math.min(1, share);
  if (!(budget < settings.test.mostDoubt)) return undefined;
  const live = own.filter(({ chance }) => chance === 1).map((trial) => ({ ...trial, leastChance: 1 }));
  const bet = betOn(0, runsOf(live), budget, certificate.alpha, settings);
  return bet.wealth * certificate.alpha >= 1
    ? undefined
    : `more agreeing cases of its own, since it brings ${asPercent(Math.min(1, share))} of the ${certificate.name} pool's steps`;
}

/** A served step teaches nothing, so without more audits a young rule would stay as unsure as it is. */
function auditsToLearn({ all }: OwnRecord, threshold: number | null, settings: Settings): number {
  const served = all.filter(({ score }) => score >= (threshold ?? 1));
  if (!served.length || served.length >= settings.youngCases) return 0;
  const doubt = sumBy(served, ({ score }) => 1 - score) / served.length;
  return Number(Math.min(1, settings.youngAuditFactor * doubt).toFixed(2));
}

/** `candidates` are the rules of all the version's chains. The verdicts are in the same order. */
export function judge(
  candidates: Candidate[],
  trials: Trials,
  policy: Policy,
  settings: Settings,
): { verdicts: Verdict[]; certificates: StoredCertificate[] } {
  const byId = new Map(candidates.map((candidate) => [candidate.rule, candidate]));
  const grouped = (keyOf: (trial: Trial) => string): ((key: string) => Required<Trials>) => {
    const [own, beforeEdit, logged] = [trials.own, trials.beforeEdit, trials.logged].map((some = []) =>
      groupBy(some.toSorted(bySeq), keyOf),
    );
    return (key) => ({
      own: own?.get(key) ?? [],
      beforeEdit: beforeEdit?.get(key) ?? [],
      logged: logged?.get(key) ?? [],
    });
  };
  const ofPool = grouped(({ tools, rule }) => poolFor(tools, byId.get(rule) ?? {}, policy).name);
  const ofAction = grouped(({ rule }) => byId.get(rule)?.action ?? '');

  const served = candidates.filter(({ before }) => before?.state === 'promoted');
  const inForce = new Set(served.map((one) => poolFor(one.tools, one, policy).name));

  const certificates = new Map<string, StoredCertificate>();
  const verdicts = candidates.map((candidate): Verdict => {
    const { rule, action, tools, before, since } = candidate;
    const pool = poolFor(tools, candidate, policy);
    const certificate = certificates.get(pool.name) ?? certificateOf(pool, ofPool(pool.name), settings);
    certificates.set(pool.name, certificate);
    certificate.rules.push(rule);

    const { own, beforeEdit, logged } = ofAction(action);
    const fresh = own.filter((trial) => trial.rule === rule && trial.seq > (since ?? 0));
    // A rule that has drifted shows for itself that it is right again.
    const record = since === undefined ? { all: [...logged, ...beforeEdit, ...own], own } : { all: fresh, own: fresh };
    const { threshold } = certificate;
    const audit = Math.max(certificate.audit, auditsToLearn(record, threshold, settings));
    const joins = inForce.has(pool.name) && before?.state !== 'promoted';
    const missing = promotionStands(candidate, certificate)
      ? undefined
      : (lackOfRule(candidate, record, certificate, settings) ??
        (threshold === null ? lackOfPool(certificate, settings) : undefined) ??
        (joins ? lackOfJoiner(record, ofPool(pool.name).own, certificate, settings) : undefined));
    const lacks = faultOfRule(record, certificate) ?? missing ?? null;
    const counted = fresh.filter(({ score }) => lacks || score >= (threshold ?? 0));
    const waiting = before?.state === 'demoted' ? 'demoted' : 'shadow';
    const standing = {
      state: lacks ? waiting : 'promoted',
      threshold: (lacks ? null : threshold) ?? before?.threshold ?? 1,
    } as const;
    const counts = { cases: counted.length, tasks: countTasks(counted), misses: missesIn(counted) };
    return { kind: pool.kind, budget: pool.budget, audit, ...standing, ...counts, lacks };
  });
  return { verdicts, certificates: [...certificates.values()] };
}
