// Every tunable that is not the user's to set. What is theirs is in config.ts.

export const SETTINGS = {
  // Limits. Past them a request goes live unread.
  maxRequestBytes: 4 * 2 ** 20,
  maxResponseBytes: 16 * 2 ** 20,
  maxMessages: 2000,
  maxNesting: 64,
  maxTextLength: 200_000,

  /** YAML is slow to parse, so a longer result is read as lines. */
  maxYamlLength: 20_000,

  // Shim.
  flushMs: 500,
  /** A path seen this many times is hot: its steps are flushed at once, and its chain is compiled. */
  hotCount: 10,
  segmentBytes: 4 * 2 ** 20,
  segmentMs: 60_000,
  /** Steps whose histories hold this much text are written at once, and not kept waiting in memory. */
  flushCharacters: 4_000_000,
  spoolBytes: 256 * 2 ** 20,
  pollMs: 250,
  embedDeadlineMs: 250,
  frozenEmbedDeadlineMs: 60_000,
  embeddingSize: 384,
  syncDeadlineMs: 900_000,
  autostartEveryMs: 5000,
  rememberedRuns: 10_000,
  rememberedCharacters: 1_000_000,
  /** A run's history is spooled once, and again if the run lasts this long, so that retention can go by age. */
  resendHistoryMs: 3_600_000,

  // Daemon.
  leaseMs: 60_000,
  renewLeaseMs: 10_000,
  /** How often a fleet's daemon looks for a new catalog or panic. */
  followMs: 500,
  /** PostgreSQL ends a writer's transaction after so long a silence, since all other writers wait for it. */
  stalledWriterMs: 20_000,
  pruneEveryMs: 60_000,
  retention: { days: 30, steps: 1_000_000 },
  idleExitMs: 3_600_000,
  compileTimeoutMs: 600_000,
  /** A prompt template stops growing holes once it has fitted this many runs in a row. */
  templateSettlesAfter: 20,
  /** A chain is compiled again when its cases have grown by this share; `sync()` asks for less. */
  recompileGrowth: 0.1,
  syncGrowth: 0.03,
  recompileAfterMs: 300_000,
  casesPerChain: 10_000,

  // Compiler.
  folds: 5,
  /** From this many cases on, evidence mostly comes from shadow predictions, which cost no further training. */
  casesForShadow: 1000,
  /** How many tasks must show an action or a literal before a chain may hold it. */
  tasksPerAction: 3,
  tasksPerWord: 2,
  /** The share of a step's own cases that may be turned away for the sake of treating anything new as an alarm. */
  strictnessCost: { read: 0.1, write: 0.2, reply: 0.2 },
  /** Except for plain reads, that share is at most this over the budget: 20% at a budget of 1%, and 4% at 5%. */
  strictnessByBudget: 0.002,
  /** How far past the numbers seen a step may still serve, as a share of their range. */
  rangeMargin: { read: 1, write: 0.1, reply: 0.1 },
  safetyCheckShare: 0.9,

  // Certification.
  confidenceLevel: { read: 0.8, write: 0.95, reply: 0.95 },
  ownCases: { read: 5, write: 20, reply: 10 },
  ownTasks: { read: 3, write: 5, reply: 3 },
  /** A step with fewer cases than this is audited twice as often. */
  youngCases: 30,

  // Drift, as log-likelihood ratios.
  /** The share of its right answers that a step is taken to lose when it drifts. */
  driftSize: 0.3,
  leastDoubt: 0.003,
  suspendAt: 1.5,
  demoteAt: 7.5,
};

export type Settings = typeof SETTINGS;
