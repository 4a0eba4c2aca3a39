// The words by which a tool says what it does, and a result says that its call failed.

const setOf = (words: string): Set<string> => new Set(words.split(' '));

/** These say that a tool reads, in its name or at the start of its description. */
export const READING_VERBS = setOf(
  'get list find search read fetch lookup look query retrieve describe show view count calculate check',
);
/** These say so at the start of a description too. In a name they could mean a change: `return_item`, `track_event`. */
export const DESCRIBING_VERBS = setOf(
  'return provide display tell track trace locate inspect browse see compute estimate determine identify ' +
    'extract compare summarize summarise explain enumerate measure',
);
/** Further on in a description, these speak of the answer, or of how to ask for it. */
export const HARMLESS_VERBS = setOf(
  'use call pass specify supply omit try retry prefer note include exclude contain cover match filter sort rank group ' +
    'limit paginate format default support accept require need take expect help answer handle allow let mean ' +
    'indicate represent work fail raise throw have be base know select request depend follow disambiguate',
);
/** Of those, these are advice at the head of a sentence, but acts when joined to a read: "finds a coupon and uses it". */
export const ADVISING_VERBS = setOf('use call pass supply try retry accept request take handle allow answer raise');
/** Verbs of reading that a particle or a recipient turns into a change: "checks the guest in", "returns it to the shop". */
export const TURNED_READ =
  /\bcheck(s|ing)? (([\p{L}']+ ){1,3}(in|out|off)(?! ?\p{L})|(in|out|off|into)\b)|\b(return|provide)(s|ing)? ([\p{L}']+ ){1,3}(to|into|back)\b|^gets? (an?|the) \p{L}+ \p{L}+ed(?! (by|with|for|in|at|on)\b)\b/iu;
/** These are nouns as often as verbs, so inside a name they count only before a plural: `github_list_issues`. */
export const ALSO_NOUNS = setOf('list look query show view count check');
/** To check in, out or off is to change something. */
export const AFTER_CHECK = setOf('in out off into');

/** These are never nouns, so they speak of a change wherever they stand in a definition. */
export const PLAIN_CHANGING_VERBS = setOf(
  'create delete remove add send write save insert upsert cancel acquire consume modify submit destroy replace append ' +
    'overwrite mutate alter erase revoke invalidate regenerate dequeue enqueue deduct allocate redeem initiate',
);
/** A name with one of these changes something, wherever the word stands. */
export const CHANGING_VERBS = new Set([
  ...PLAIN_CHANGING_VERBS,
  ...setOf('update set put post reset clear mark claim reserve pop edit make pay charge drop purge push'),
]);
/** These change something too, but after a reading verb they name what is read: `get_refund`. */
export const CHANGING_VERBS_OR_NOUNS = setOf(
  'accept activate apply approve archive assign attach ban block book build buy change close commit confirm copy ' +
    'deactivate decrement deploy deposit disable dismiss empty enable end escalate exchange flag flush forward ' +
    'grant import increment install invite join kill leave lock log merge move new notify open patch pause pin place ' +
    'publish purchase rebuild record refresh refund register reindex reject release rename renew reorder reply ' +
    'restart restore resume return rotate schedule sell share ship sign start stop store subscribe suspend ' +
    'sync terminate toggle transfer trigger truncate unblock unlock unsubscribe upgrade upload void wipe withdraw',
);
/** These name a subject as often as an act, so only a description that uses one as a verb speaks of a change. */
export const ACTING_VERBS = setOf(
  'ack acknowledge advance alert authorize authorise bill bump capture checkout complete cost credit debit dispatch ' +
    'email execute expire file fire freeze generate hold incur issue launch mail message mint order page persist ' +
    'ping print process provision reboot reissue resolve run settle spend text turn wire',
);
/** A name with one of these does whatever its arguments say, or more than one thing. */
export const OPEN_ENDED = setOf('or and then execute run exec sql');
/** A query in one of these languages, or to one of these stores, may as well be a write. */
export const DATABASES = setOf(
  'database db postgres postgresql pg mysql sqlite mongo mongodb redis graphql cypher bigquery snowflake raw',
);

/** Passing a conversation to another agent changes nothing outside it. */
export const HANDOFF_TOOL = /^(transfer|hand_?off)_to_(?!.*(account|bank|saving|checking|wallet))\w*agent$/i;
/** How a description begins if what the tool passes on is the conversation. */
export const SAYS_HANDOFF =
  /^(ask agent\b|(hand(s? ?-?offs?|s? over|s)?|(transfer|route|delegate)s?|(pass|switch)(es)?) ((the|this) )?((conversation|chat|call|control|run|user|customer|question|request|task) )?((off|over) )?to\b)/i;
/** A person who is called in has been given work, which is a change outside the run. */
export const PEOPLE = setOf('human humans live person staff operator representative');
/** A transfer that speaks of these may move more than the conversation. */
export const VALUABLES = setOf('funds money balance amount');
/** The words of which a handoff's arguments are named. Any other argument carries more than the conversation. */
export const HANDOFF_ARGUMENTS = setOf(
  'agent name reason summary context message task description question query request input instructions',
);
/** The tools through which frameworks take the model's last answer. PydanticAI appends the name of its type. */
export const FINAL_ANSWER_TOOL =
  /^(final_?(answer|result|output|response)|final_result_[A-Z]\w*|json|json_tool_call|set_model_response|structured_output|[Ff]inal(Answer|Result|Output|Response)|StructuredOutput)$/;
/** How such a tool is described as taking the answer: "Submit the final answer". */
export const TAKES_ANSWER = /^\p{L}+ (\p{L}+ ){0,3}(answer|response|result|output|reply|json)\b/iu;

/** A description that says of the tool itself, and not of a file or a mode, that it only reads. */
export const SAYS_READ_ONLY =
  /(^|[.([] ?|\b(this tool|this|it) is )read[- ]only ?([.:;,)\]]|$)|^((run|execute)s? )?an? read[- ]only\b|(^|\. |\b(this tool|it) )has no side[- ]effects\b(?! (if|unless|when|except))/i;
/** How a tool that says it is read-only may begin without raising doubt. */
export const RUNS_QUERY = /^(run|execute)s?\b/i;
/** Words before the verb of a sentence: "Use this tool to", "This function", "Useful for". */
export const LEAD_IN =
  /^((use|call) (this|the|it)( tool| function)? (to|for)|(useful|used|use) (to|for|when you (need|want) to)|((this|the|an?) )?(tool|function|endpoint|method)( (to|for|that|which|will|can))?|it|this|(allows|lets) you( to)?) /i;
/** A change that is ruled out: "does not modify or delete". */
export const NEGATED =
  /\b(not|never|without|cannot|\p{L}+n't) (?!only\b)\p{L}+( or \p{L}+)?|\bno side[- ]effects?\b/giu;
/** A state that is asked about or searched for, and not brought about: "whether it is locked", "that are assigned". */
export const STATE =
  /\b((if|whether|what|when) ([\p{L}'-]+ ){1,5}?|(that|who) )(is|are|(has|have) been|can be) \p{L}+/giu;
/** Signs of a change, or of a tool that does whatever it is told, that need no verb. */
export const WARNING_SIGNS =
  /\b(side[- ]effects?|irreversibl[ey]|undone|destructive(ly)?|permanently|billable|chargeable|non-?refundable|for a fee|costs? \W?\d+|on demand|(billed|charged) to|(given|specified|chosen) (http )?method|per (call|use|request|lookup)|(one-time|single-use)|only (\p{L}+ ){0,3}once|no longer|not (idempotent|read[- ]only)|read[-/ ]write|mutations?|(be careful|caution|warning:)|(an?|get|fetch) (brand[- ])?(new|fresh)|next (\p{L}+ ){0,2}(id|number|job|task|ticket|message|item)|(any|all|every) (http )?(methods?|verbs?|statements?|commands?|operations?))(?!\p{L})/iu;
/** A tool that takes these can do anything, unless it says that it only reads. */
export const LANGUAGES = /\b(sql|graphql|cypher|shell|bash|arbitrary|ddl|dml)\b/i;
/** HTTP's methods and SQL's statements that change something, as they are written in prose. */
export const CHANGING_KEYWORDS = /\b(POST|PUT|PATCH|DELETE|INSERT|UPDATE|DROP)\b/;
/** Arguments that choose what a tool does, and arguments that only a change needs. */
export const CHOOSES_ACTION = /^((http|request) )?(method|verb|action|operation|op)$/;
export const ARGUMENT_OF_CHANGE = /^(dry run|idempotency (key|token)|confirm(ed)?|command|cmd|script)$/;

/** One of these after a word shows that it is a verb, and before a word that it is a noun. */
export const DETERMINERS = setOf('a an the it them one all its their this your any each every');
/** A verb may follow one of these. */
export const JOINERS = setOf(', and or but plus by after before while which');
/** A verb follows one of these. */
export const BEFORE_VERB = setOf('then also will may might can automatically silently');
/** A participle after one of these says what is done: "is removed". */
export const AUXILIARIES = setOf('is are be been being gets become becomes');
/** The words that join the parts of a sentence, and are never its verb. */
export const FUNCTION_WORDS = setOf(
  'of for in on at to from with without within by as about across between per via over under into than if whether ' +
    'when where what which who how that so and or but not only both either is are was were has have does must ' +
    'should such like otherwise unless until plus always sometimes perhaps , ' +
    'after before while then also will may might can given',
);

/** How a result in prose begins if its call failed. */
const FAILURES = [
  /^\W{0,3}(\w{0,30}(error|exception)|fail(ed|ure)|traceback|timed? ?out|invalid|unable to|could not)\b/i,
  /^\W{0,3}(fatal|forbidden|unauthori[sz]ed|cannot|can't|couldn't|an? (\w+ )?(error|exception)|something went wrong)\b/i,
  /^\W{0,3}(access denied|rate limit(ed| exceeded)|too many requests|service unavailable|internal server error|bad (request|gateway))/i,
  /^\W{0,3}(\w+ ){1,3}(failed|timed out|refused)(?=[:.!]|$| with| to| after)/i,
  /^\W{0,3}(http(\/[\d.]+)?|status([ _]?code)?)\W{1,3}([45]\d\d|error|fail(ed|ure))\b/i,
  /^\W{0,3}[45]\d\d\W{1,3}(bad|unauthori[sz]ed|payment|forbidden|not|method|request|conflict|gone|unprocessable|too|internal|service|gateway|client|server)\b/i,
  /^[^\p{L}\p{N}]{0,3}(fehler|fehlgeschlagen|erreur|échec|errore|erro|falha|fallo|fout|mislukt|fel|feil|fejl|virhe|błąd|chyba|hiba|eroare|hata|ошибка|помилка|σφάλμα|خطأ|שגיאה|त्रुटि|lỗi|kesalahan)(?!\p{L})/iu,
  /^[^\p{L}\p{N}]{0,3}(错误|錯誤|失败|失敗|エラー|오류|실패|ข้อผิดพลาด)/u,
];
/** How it says that the host refused to run the call. */
const DENIAL =
  /^\W{0,3}(denied|rejected)\b|\b(not approved|not found|(user|approval|permission|execution|call)( was)? (denied|rejected|declined)|(denied|rejected|declined) by)\b/i;
/** "Invalid rows: 0" counts failures and finds none. "Invalid amount: 0" is one, so the label has to be a plural. */
const NONE_COUNTED = /^\W{0,3}((\w+ )?\w+[^\Wsu]s|failed|invalid) ?[:=] ?0(?!\S*\w)[,;.]?\s*/i;

export function saysFailure(text: string): boolean {
  let rest = text;
  while (NONE_COUNTED.test(rest)) rest = rest.replace(NONE_COUNTED, '');
  return DENIAL.test(rest) || FAILURES.some((pattern) => pattern.test(rest));
}

/** The values of a `status` that mean failure. */
export const FAILED_STATUS =
  /^(error|errored|fail|failed|failure|denied|forbidden|unauthori[sz]ed|timeout|timed[ _-]out)$/i;
