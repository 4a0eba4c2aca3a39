// Every number that shapes learning or serving, each with its reason. What is the user's to set is in config.ts.

/** What holds where the config is silent. */
export const POLICY_DEFAULTS = {
  /** A wrong read is a detour. A wrong write or reply reaches the world. */
  budget: { read: 0.05, write: 0.01, reply: 0.01 },
  /** A silent change costs about 1 / rate wrong steps, so writes are checked most. */
  audit: { read: 0.03, write: 0.1, reply: 0.03 },
  /** A loop that no list bounds must end somewhere. */
  maxServedInARow: 25,
};

/**
 * How chains read a request. Stored chains were learned under these numbers and would be misread under others, so they
 * belong to the chain format, and are not passed in.
 */
export const READING = {
  /** Deeper values are not read, since reading recurses. */
  maxNesting: 64,
  /** YAML is slow to parse, so a longer result is read as lines. */
  maxYamlLength: 20_000,
  /** A result in prose says within so many characters that it failed. Later on it may only be quoting. */
  failureWithin: 120,
  /** Between a label and its value there are seldom more signs than in `no.: #`. */
  punctuationPassed: 3,
  /** In tokens. A span without a shape must end somewhere. */
  longestSpan: 24,
  /** In tokens and in characters. Tagging and finding dates take too long beyond these. */
  longestTagged: 400,
  longestDated: 1000,
  /** A value of up to so many tokens is one of a few, such as a status. A longer one is text. */
  longestEnum: 4,
  /** In characters. A longer argument of an earlier call is the model's prose, and no value that a message may hold. */
  longestBoundValue: 80,
  /** Whole numbers below this may be codes, such as 404, and are known one by one. */
  largestCode: 1000,
  /** In running text, so many digits with no separator are an id and no quantity. */
  shortestNumericId: 5,
  /** Larger numbers are ids or timestamps, for which a range means nothing. */
  largestQuantity: 1e9,
  /** A capital letter within so many characters of a sentence's end starts the next one, and is no sign of a name. */
  sentenceGap: 6,
  /** A word's first letters are a classifier's feature too, which makes forms of one word alike. */
  stemLength: 4,
  /** Beside a length of 1 for the last message's features: earlier messages say less, and the bias should learn slowly. */
  earlierMessagesValue: 0.7,
  biasValue: 0.3,
  /** The length of the embedding model's vectors. */
  embeddingSize: 384,
} as const;

/** These are passed in, so that a test or a simulation can run under others. */
export const SETTINGS = {
  // Limits. Past them a request goes live unread, or an answer is not learned from.
  maxRequestBytes: 4 * 2 ** 20,
  maxResponseBytes: 16 * 2 ** 20,
  maxMessages: 2000,
  maxTextLength: 200_000,

  // The guard.
  /** Where the surest forest is less sure than this, no rule explains the request. */
  leastVote: 0.3,
  /** An answer's tokens are estimated high, since one that is over the request's limit must not be served. */
  bytesPerToken: 2,
  tokensPerCall: 8,
  /** A young rule's record is short, so it is audited this many times as often. */
  youngAuditFactor: 2,
  /** An answer is audited with at least this share of its doubt, which puts audits where misses are. */
  auditsPerDoubt: 0.5,

  // The shim.
  /** Steps wait this long at most before they are written, so that a busy agent writes seldom. */
  flushMs: 500,
  /** Steps whose histories hold this much text are written at once, and not kept waiting in memory. */
  flushCharacters: 4_000_000,
  /** A path seen this many times is hot: its steps are flushed at once, and its chain is compiled. */
  hotCount: 10,
  /** A spool file is written up to this size and age, so that the daemon knows when it may delete it. */
  segmentBytes: 4 * 2 ** 20,
  segmentMs: 60_000,
  /** Without a daemon the spool only grows, and must not fill the host's disk. */
  spoolBytes: 256 * 2 ** 20,
  /** How old the shim's view of the home may be, which is how long a panic takes to reach it. */
  pollMs: 250,
  /** A step waits for an embedding only a fraction of what the model would take. */
  embedDeadlineMs: 250,
  /** In the mode `frozen` the answer must not depend on load, and the model may have to be loaded first. */
  frozenEmbedDeadlineMs: 60_000,
  /** `sync()` may have to wait for the embedding model's download and for every compile. */
  syncDeadlineMs: 900_000,
  /** How often a shim that is in use looks whether a daemon runs. */
  autostartEveryMs: 5000,
  /** Each of the shim's memories holds so many entries, which is more than one process has runs under way. */
  rememberedRuns: 20_000,
  /** A run's history is spooled once, and again if the run lasts this long, so that retention can go by age. */
  resendHistoryMs: 3_600_000,

  // The daemon.
  /** Serving ends this long after audits were last checked. The lease is renewed often enough to survive a stall. */
  leaseMs: 60_000,
  renewLeaseMs: 10_000,
  /** How often a fleet's daemon looks for a new catalog or panic. */
  followMs: 500,
  /** PostgreSQL ends a writer's transaction after so long a silence, since all other writers wait for it. */
  stalledWriterMs: 20_000,
  /** Retention goes by days, so it need not be applied more often. */
  pruneEveryMs: 60_000,
  /** Conversations are personal, and a store must not grow without end. The config may say otherwise. */
  retention: { days: 30, steps: 1_000_000 },
  /** A daemon that a shim started ends when no agent has used it for this long. */
  idleExitMs: 3_600_000,
  /** A compile that takes longer is taken to hang. */
  compileTimeoutMs: 600_000,
  /** A prompt template stops growing holes once it has fitted this many runs in a row. */
  templateSettlesAfter: 20,
  /** A new prompt is compared with this many of the versions that were seen last, which bounds the work for a step. */
  versionsCompared: 20,
  /** If this many versions differ in the same place of their prompts, that place is an input. Two may be mere edits. */
  siblingsForInput: 3,
  /** A chain is compiled again when its cases have grown by this share; `sync()` asks for less. */
  recompileGrowth: 0.1,
  syncGrowth: 0.03,
  /** A chain with little traffic learns from its new cases after this long, however few they are. */
  recompileAfterMs: 300_000,
  /** A chain learns from so many of its newest cases, which bounds a compile's time and memory. */
  casesPerChain: 10_000,
  /** A small chain is compiled again only after this many new cases, since a share of its size is almost none. */
  leastGrowth: 5,
  /** This many of a chain's newest revisions are kept for `rollback`, besides the last one with each set of rules. */
  newestRevisionsKept: 10,
  /** A program may take megabytes, so no chain keeps more revisions than this. */
  mostRevisionsKept: 30,
  /** A replaced chain file stays this long, because a shim may still hold the catalog that names it. */
  keepReplacedMs: 10_000,

  // Learning: what all its parts share.
  /** The same cases must give the same chain, so all learning draws its random numbers from this seed. */
  seed: 20_011,
  /** How many tasks must show an action or a literal before a chain may hold it. Fewer may be one user's. */
  tasksPerAction: 3,
  /** The same for a word that a chain knows. One that a single task shows predicts nothing. */
  tasksPerWord: 2,

  templates: {
    /** The difference between two prompts takes time with the square of their edits, and is given up beyond this. */
    mostEdits: 1500,
    /** Fewer words than this between two holes are in common by chance, unless they label a line. */
    leastWords: 4,
    /** Prompts are the same instructions if so many characters open both, or if this share of the fixed text stays. */
    leastOpening: 30,
    leastKept: 0.5,
  },

  /** Of two expressions that explain as many cases, the cheaper is kept. Only the order of the sums matters. */
  costs: {
    /** Structured input is the surest, and the last result or call surer than all of them. */
    input: { message: 1, prompt: 1.2, result: 1, call: 1.1, results: 2, calls: 2.1, text: 1 },
    /** Text is less sure than structure, and the newest text the surest. */
    source: { message: 1.5, result: 1.6, messages: 1.7, prompt: 1.7, hole: 1.8, reply: 2 },
    /** A span by its shape alone survives rewording, and one by the words around it does not. */
    span: { shapeAndBefore: 0.4, shapeAndAfter: 0.5, between: 0.8, before: 0.9 },
    /** Each place down a list of like alternatives adds this, so that the first wins a tie. */
    rank: 0.05,
    format: 0.3,
    template: 0.5,
    /** Ways to pick from a list: what is certain beats a position, which beats an extreme. */
    only: 0.5,
    column: 0.5,
    loop: 0.6,
    aggregate: 0.7,
    position: 1,
    constantKey: 1.5,
    extreme: 2,
    /** A date, and what moving it by a fixed amount adds. An amount that was named adds half of its own cost. */
    date: 1.8,
    fixedOffset: 1,
    /** A constant comes last, since a value that was looked up may change. */
    constant: 3,
  },

  /** These bound the search for expressions, which would otherwise grow with the product of a request's parts. */
  proposals: {
    mostCandidates: 60,
    /** Of one structured value: the parts that are indexed, and the places in it where one wanted value is followed up. */
    mostParts: 5000,
    mostPaths: 4,
    /** On the way to an element of a list: ways to the list, ways to pick, fields tried, and values matched against. */
    mostLists: 3,
    mostPickers: 12,
    mostSiblings: 12,
    mostKeys: 3,
    /** In tokens. A longer constant that an element is matched against is probably someone's text. */
    longestConstantKey: 2,
    mostColumns: 12,
    longestJoined: 50,
    mostOccurrences: 3,
    /** In days, hours or minutes. A date further from the clock is not computed from it. */
    furthestDate: 400,
    /** In characters. A longer reply is never the same twice. */
    longestReply: 4000,
    /** How many cases of one sketch may fail to start an action before the rest are given up. */
    mostBarrenSeeds: 200,
  },

  /** An open action learns each argument by itself, where no few fixed actions will do. */
  openActions: {
    /** It is tried where constants and major actions leave more than this share of a tool's cases. */
    leftOver: 0.25,
    /** An action is major if it explains this share of them. */
    majorShare: 0.15,
    /** It is not tried where this few actions explain this share: a branch can tell them apart by more than the message. */
    fewActions: 8,
    nearlyAll: 0.9,
    /** With fewer different openings there is nothing to train on. */
    leastOpenings: 20,
    /** A way without a trained model is taken if it is right this often, and no way that is right less often than that. */
    plainEnough: 0.9,
    leastReach: 0.6,
    /** So many of the newest cases propose the plain way. */
    voters: 200,
  },

  /** What a branch may test. */
  facts: {
    /** In tokens. A longer value is text, and is not compared as a whole. */
    longestEnum: 6,
    /** Of each text, so many of the first words and numbers are offered. The rest is seldom what decides. */
    mostWords: 300,
    mostQuantities: 20,
  },

  branches: {
    /** Nobody can review a deeper tree. */
    deepest: 16,
    /** In nats: a split must earn at least this, and this share of the cost of naming one condition among all. */
    leastGain: 1,
    choiceCost: 0.7,
    /** A case tells where a numeric limit lies if its rule is this many times as common on its own side. */
    tellingRatio: 4,
    /** The share of the explained cases that a tree may get wrong, or leave to the model, and still be all that is needed. */
    disorder: 0.04,
    /** In a tree that is not enough, a leaf stands if it has this many cases and at most this share of misses. */
    casesForLeaf: 200,
    leafDisorder: 0.02,
    /** A leaf whose commonest rule has less than this share is left to the model. */
    leastShare: 0.25,
    /** A classifier is for a place with this many cases, where this share of the messages leads to some rule. */
    casesForClassifier: 150,
    explainedForClassifier: 0.7,
  },

  forest: {
    /** More trees, columns or cases make a forest slower and hardly better. */
    trees: 64,
    deepest: 10,
    mostColumns: 400,
    mostCases: 2048,
    /** The share of the columns that each split may choose from, and of the tasks that each tree is grown on. */
    columnShare: 0.25,
    taskShare: 0.8,
    /** A rule with fewer cases gets no forest, and a chain has at most so many, since every request asks them all. */
    leastCases: 8,
    mostForests: 40,
    /** How many limits are tried on one number. */
    limits: 5,
    /** More repeats of a task than this make a forest no surer. */
    runsPerTask: 4,
    /** Only votes that might be served say how far to trust those. */
    leastCalibratedVote: 0.5,
    /** The calibrations that are weighed: so many ceilings, their angles this far apart, with each of these exponents. */
    ceilings: 30,
    ceilingSpacing: 0.02,
    exponents: [1, 1.3, 1.7, 2.2],
  },

  classifier: {
    /** Learning rates. Features have length 1, so these are large. */
    wordRate: 3,
    embeddingRate: 4,
    /** The share of the words that is hidden in each pass, so that no label hangs on one of them. */
    dropout: 0.5,
    /** Few cases need more passes: about so many updates in all, within these bounds. */
    updates: 3000,
    leastEpochs: 6,
    mostEpochs: 20,
    /** Smaller gradients are skipped, which is most of them. */
    smallestGradient: 0.004,
    /** One mislabelled case must not decide which classifier has the lower loss. */
    smallestProbability: 0.001,
    /** In nats: how much better than the labels' frequencies it must predict. */
    leastGain: 3,
    /** An embedding costs every request time, so it must cut the loss to this share. */
    embeddingMustLeave: 0.95,
    /** Messages are embedded if there are so many, and over this share has a word that no other task has. */
    casesForEmbedding: 30,
    openShare: 0.05,
  },

  tagger: {
    epochs: 10,
    rate: 0.22,
    /** The share of the features that is hidden in each pass, so that the tagger also learns from their neighbours. */
    dropout: 0.35,
    /** Smaller gradients and posteriors are skipped, which is most of them. */
    smallestGradient: 0.005,
    smallestPosterior: 0.0005,
  },

  cluster: {
    /** With fewer messages, nothing can be said of how near a new one lies. */
    leastCases: 15,
    /** A request is often worded in a few ways. Each needs enough messages to have a centre. */
    mostCentres: 3,
    vectorsPerCentre: 40,
    /** A centre is hardly better for more messages or more rounds of k-means. */
    mostVectors: 150,
    iterations: 10,
    /** The share of the rule's own messages that may lie outside, before this margin of similarity is added. */
    outliers: 0.01,
    margin: 0.05,
  },

  support: {
    /** The share of a rule's own cases that may be turned away for the sake of treating anything new as an alarm. */
    strictnessCost: { read: 0.1, write: 0.2, reply: 0.2 },
    /** Except for plain reads, that share is at most this over the budget: 20% at a budget of 1%, and 4% at 5%. */
    strictnessByBudget: 0.002,
    /** In cases: a channel that has shown several features may show another, even if none of them was rare. */
    unseenCost: 0.2,
    /** A trained model's rule is not held to a channel that less than this share of its cases has. */
    leastShown: 0.5,
    /** In open text, a share of new words is an alarm if it is larger than in this share of the rule's own cases. */
    openQuantile: 0.99,
    /** Text is open if this share of it has a new word, or if it has this many words. */
    openShare: 0.05,
    openVocabulary: 300,
    /** Fewer numbers say nothing about their range. */
    casesForRange: 5,
    /** How far past the numbers seen a rule may still serve, as a share of their range. */
    rangeMargin: { read: 1, write: 0.1, reply: 0.1 },
    /** Towards zero a range is widened by halvings: one, and this many more for each whole range of margin. */
    halvingsPerMargin: 4,
    /** A number is a counter if all in this share of the newest cases lie beyond all in that share of the oldest. */
    counterShare: 0.25,
    /** A fixed verdict that this share of open text gets is a safety check, whose value lies in its rare answer. */
    safetyCheckShare: 0.9,
  },

  evidence: {
    /** Each fold's program is trained on four fifths of the cases, and so is nearly as good as the one that serves. */
    folds: 5,
    /** From this many cases on, evidence mostly comes from shadow predictions, which cost no further training. */
    casesForShadow: 1000,
    /** But not if new rules explain more than this share of the cases, or if this share was never cross-validated. */
    smallChange: 0.02,
    staleShare: 0.5,
    /** In choosing between a chain's own program and its neighbour's, a miss takes back what so many agreements earn. */
    missCost: 10,
    /** A prediction that is less sure than this would never be served, and counts neither way. */
    sureEnough: 0.8,
  },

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
     * The test is a mixture of gamblers. Each stakes a fixed share of their wealth, and starts with a share of the whole.
     * Large stakes win soonest on a clean record, and small ones survive misses.
     */
    gamblers: [
      { stake: 0.98, start: 0.25, startIfFewMisses: 0.8 },
      { stake: 0.7, start: 0.35, startIfFewMisses: 0.1 },
      { stake: 0.45, start: 0.2, startIfFewMisses: 0.05 },
      { stake: 0.25, start: 0.12, startIfFewMisses: 0.03 },
      { stake: 0.12, start: 0.08, startIfFewMisses: 0.02 },
    ],
    /**
     * Stakes are scaled to the heaviest recent case, so with audits at full weight every live case counts for little. A
     * cap tilts the sample towards live cases, which are the doubtful ones. The rate at full weights must agree.
     */
    weightCaps: [1, 4, Infinity],
    /** How much of the heaviest weight is still remembered one trial later. */
    forgetting: 0.99,
    /** The confidence thresholds that a pool may be certified at, from the strictest. */
    thresholds: [
      0.9999, 0.999, 0.997, 0.995, 0.99, 0.98, 0.97, 0.96, 0.95, 0.93, 0.9, 0.87, 0.84, 0.8, 0.77, 0.75, 0.72, 0.7,
      0.67, 0.65, 0.6, 0.55, 0.5,
    ],
    /** However clean its pool, no answer is served whose own doubt is more than this many times the budget. */
    mostDoubtPerBudget: 10,
    /** The main threshold allows a doubt of this many budgets, but only of one budget where that is over this doubt. */
    mainDoubtPerBudget: 2,
    mainDoubt: 0.02,
    /** The main threshold gets this share of the chance of a false pass. The rest goes to these multiples of its doubt. */
    mainShare: 0.84,
    otherStarts: [0.2, 3],
    /** A rule may miss this many times its budget, as long as its pool does not miss more than the budget. */
    ownSlack: 3,
    /** The share of a rule's own cases that may come from the same action in another chain, or from a neighbour. */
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

export type Settings = typeof SETTINGS;
