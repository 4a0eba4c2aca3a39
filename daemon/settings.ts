// The numbers that shape what the daemon learns and serves, each with its reason. They add to the runtime's settings.
import type { Settings as RuntimeSettings } from '../runtime/core/settings.js';

export const DAEMON_SETTINGS = {
  // Versions.
  /** A new prompt is compared with this many of the versions that were seen last, which bounds the work for a step. */
  versionsCompared: 20,
  /** If this many versions differ in the same place of their prompts, that place is an input. Two may be mere edits. */
  siblingsForInput: 3,

  // Compiling.
  /** A small chain is compiled again only after this many new cases, since a share of its size is almost none. */
  leastGrowth: 5,
  /** This many of a chain's newest revisions are kept for `rollback`, besides the last one with each set of rules. */
  newestRevisionsKept: 10,
  /** A program may take megabytes, so no chain keeps more revisions than this. */
  mostRevisionsKept: 30,
  /** A replaced chain file stays this long, because a shim may still hold the catalog that names it. */
  keepReplacedMs: 10_000,

  // Certification.
  /** This share of the cases that a pool needs must be live, since a log's host and settings are not known. */
  leastLiveShare: 0.2,

  // Served calls that fail, and runs that are reported as bad.
  /** Calls are taken to fail at least this often, so that one failure after a clean record demotes nothing. */
  leastFailureRate: 0.01,
  /** The model's failures are raised by so many standard deviations, since a small sample may put them too low. */
  failureRateMargin: 2,
  /** This many of a chain's latest calls by the model give their failure rate, so that the rate is a recent one. */
  callsCompared: 2000,
  /** This many of the latest reports are matched with served steps that arrive after them. */
  reportsKeptOpen: 1000,
  /** A call's result waits this long for the step that made the call, which may be in another host's spool. */
  earlyResultsKeptMs: 3_600_000,
};

export type Settings = RuntimeSettings & typeof DAEMON_SETTINGS;
