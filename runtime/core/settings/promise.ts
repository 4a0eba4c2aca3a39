// The settings of certification and of the drift tests.

export const PROMISE = {
  // Certification.
  /** A wrong read is a detour, so reads need less certainty. */
  confidenceLevel: { read: 0.8, write: 0.95, reply: 0.95 },
  /** A rule needs a record of its own, so that a rare one cannot ride on the others'. */
  ownCases: { read: 5, write: 20, reply: 10 },
  ownTasks: { read: 3, write: 5, reply: 3 },
  /** A rule with fewer cases than this is young. */
  youngCases: 30,
  /** This share of the cases that a pool needs must be live, since a log's host and settings are not known. */
  leastLiveShare: 0.2,

  certification: {
    /**
     * The test is an average over numbers of draws, each a multiple of the fewest that can pass. Few draws pass soonest on a
     * clean record, and many survive misses.
     */
    draws: [
      { times: 1, weight: 0.45 },
      { times: 1.5, weight: 0.2 },
      { times: 2.3, weight: 0.14 },
      { times: 3.5, weight: 0.09 },
      { times: 5.5, weight: 0.06 },
      { times: 9, weight: 0.04 },
      { times: 15, weight: 0.02 },
    ],
    /** Only half of a stratum is drawn from if it has fewer trials than this. */
    thinStratum: 20,
    /** This many trials, divided by the budget, are about what a pool with few misses needs to pass. */
    ampleTrialsTimesBudget: 6,
    /** Strata part at these doubts, in budgets, and a rule with this share of the traffic has strata of its own. */
    bandDoubts: [0.4, 1, 3],
    ownStratumShare: 0.05,
    /** The shares of the traffic are those in this share of the newest trials, but in at least so many. */
    recentShare: 0.3,
    leastRecentTrials: 200,
    /** This share of the chance of a false pass goes to tests that leave out some of the evidence. */
    fallbackShare: 0.12,
    /** One of those chooses among so many of the waiting rules. Each more makes the choice dearer. */
    mostChosenFrom: 6,
    /** The other starts after this many trials, or after twice, four times, eight times … as many. */
    firstRestart: 16,
    /** After an edit of the prompt, a rule resumes once it has agreed this often. A write or a reply needs a vouch too. */
    casesToResume: { read: 1, write: 2, reply: 1 },
    /** The confidence thresholds that a pool may be certified at, from the strictest. */
    thresholds: [
      0.9999, 0.999, 0.997, 0.995, 0.99, 0.98, 0.97, 0.96, 0.95, 0.93, 0.9, 0.87, 0.84, 0.8, 0.77, 0.75, 0.72, 0.7,
      0.67, 0.65, 0.6, 0.55, 0.5,
    ],
    /** However clean its pool, no answer is served whose own doubt is more than this many times the budget. */
    mostDoubtPerBudget: 10,
    /** The main threshold allows a doubt of this many budgets. Most answers above it are far surer than that. */
    mainDoubtPerBudget: 2,
    /** A rule that has never missed still has this doubt after 25 cases, and a small budget must not ignore its trials. */
    leastMainDoubt: 0.04,
    /** The main threshold gets this share of the chance of a false pass. The rest goes to these multiples of its doubt. */
    mainShare: 0.84,
    otherStarts: [0.2, 2.5],
    /** A rule may miss this many times its budget, as long as its pool does not miss more than the budget. */
    ownSlack: 3,
    /** A rule that is over that by so many standard deviations is left out before its pool is tested. */
    deviationsBeyondDoubt: 2.5,
    /** The share of a rule's own cases that may come from the same action in another chain. */
    borrowedShare: 0.5,
    /** Each demotion doubles the cases that a rule needs, up to so many times. */
    mostDoublings: 6,
    /** One miss may be chance, so it takes this many to end a certificate. */
    missesToWithdraw: 2,
  },

  // Drift, as log-likelihood ratios.
  /** The share of its right answers that a rule is taken to lose when it drifts. */
  driftSize: 0.3,
  /** No rule is taken to be surer or less sure than this, so that no one observation is infinitely surprising. */
  leastDoubt: 0.003,
  mostDoubt: 0.99,
  /** One surprising miss suspends a rule, and two to four demote it. */
  suspendAt: 1.5,
  demoteAt: 7.5,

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
