// The settings of the daemon.

export const DAEMON = {
  /** Serving ends this long after audits were last checked. The lease is renewed often enough to survive a stall. */
  leaseMs: 60_000,
  renewLeaseMs: 10_000,
  /** Replacing a file costs more than storing a few steps, so a lease is left alone until this share of it is spent. */
  leaseSpentForRenewal: 0.02,
  /** A daemon whose lease has ended, and which then answers nothing for this long, hangs. */
  hungAfterMs: 10_000,
  /** How often a fleet's daemon looks for a new catalog or panic. */
  followMs: 500,
  /** PostgreSQL ends a writer's transaction after so long a silence, since all other writers wait for it. */
  stalledWriterMs: 20_000,
  /** Retention goes by days, so it need not be applied more often. */
  pruneEveryMs: 60_000,
  /** Conversations are personal, and a store must not grow without end. The config may say otherwise. */
  retention: { days: 30, steps: 1_000_000 },
  /** Retention doubts a clock that is further ahead than this since it last looked. A holiday week is no leap. */
  clockLeapMs: 8 * 86_400_000,
  /** It believes the leap after this long, which leaves a weekend to put a wrong clock right. */
  clockDoubtedMs: 3 * 86_400_000,
  /** A daemon that a shim started ends when no agent has used it for this long. */
  idleExitMs: 3_600_000,
  /** A compile that takes longer, with the embedding of its texts, is taken to hang. */
  compileTimeoutMs: 1_800_000,
  /** A compile that takes longer than this is slow, and other chains pass it in a second lane. Most take far less. */
  slowCompileMs: 3000,
  /** A compile's thread holds twice this for new objects. With less, it spends more of its time collecting garbage. */
  compileSemiSpaceMb: 8,
  /** An idle thread holds about 50 MB. The passing lane's goes soon, since the slow compile beside it needs the room. */
  compileThreadIdleMs: { main: 30_000, passing: 1000 },
  /** Compiles are behind if a chain has been due for longer than this. On an idle machine none is. */
  compilesBehindMs: 10_000,
  /** The catalog is one file, so the larger it is, the longer the pause before it is written again. */
  mirrorPauseMsPerChain: 1,
  /** A demotion waits for that pause, so it ends after this long. */
  longestMirrorPauseMs: 3000,
  /** Some providers give all calls one id. A result looks for its call among this many of the newest without one. */
  openCallsCompared: 2000,
  /** A rejected live history excuses so many served ones that are rejected alike. A vague error must not excuse all. */
  rejectionsExcused: 10,
  /** A prompt template stops growing holes once it has fitted this many runs in a row. */
  templateSettlesAfter: 20,
  /** A new prompt is compared with this many of the versions that were seen last, which bounds the work for a step. */
  versionsCompared: 20,
  /** A signature has at most this many versions without a program, since each new prompt is tried on all of them. */
  versionsPerSignature: 50,
  /** At that limit, a version makes way for a new one if it has had no step for this long. */
  versionIdleMs: 3_600_000,
  /** If this many versions differ in the same place of their prompts, that place is an input. Two may be mere edits. */
  siblingsForInput: 3,
  /** A chain is compiled again when its cases have grown by this share; `sync()` asks for less. */
  recompileGrowth: 0.1,
  syncGrowth: 0.03,
  /** A chain with little traffic learns from its new cases after this long, however few they are. */
  recompileAfterMs: 300_000,
  /** An agent learns from so many of its newest cases, which bounds a compile's time and memory. */
  casesPerAgent: 10_000,
  /** A small chain is compiled again only after this many new cases, since a share of its size is almost none. */
  leastGrowth: 5,
  /** This many of a chain's newest revisions are kept for `rollback`, besides the last one with each set of rules. */
  newestRevisionsKept: 10,
  /** A program may take megabytes, so no chain keeps more revisions than this. */
  mostRevisionsKept: 30,
  /** A replaced chain file stays this long, because a shim may still hold the catalog that names it. */
  keepReplacedMs: 10_000,
};
