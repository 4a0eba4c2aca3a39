// The words by which a tool says what it does, and a result says that its call failed.

const setOf = (words: string): Set<string> => new Set(words.split(' '));

/** These say that a tool reads if they begin its name or its description. */
export const READING_VERBS = setOf(
  'get list find search read fetch lookup look query retrieve describe show view count calculate check',
);
/** These are nouns as often as verbs, so inside a name they count only before a plural: `github_list_issues`. */
export const ALSO_NOUNS = setOf('list look query show view count check');
/** To check in, out or off is to change something. */
export const AFTER_CHECK = setOf('in out off into');

/** A name with one of these changes something, wherever the word stands. */
export const CHANGING_VERBS = setOf(
  'create update delete remove set add put post send write save insert upsert cancel reset clear mark acquire claim ' +
    'reserve pop consume modify edit make submit pay charge drop purge destroy replace append push',
);
/** These change something too, but after a reading verb they name what is read: `get_refund`. */
export const CHANGING_VERBS_OR_NOUNS = setOf(
  'accept activate apply approve archive assign attach ban block book build buy change close commit confirm copy ' +
    'deactivate decrement deploy deposit disable dismiss empty enable end erase escalate exchange flag flush forward ' +
    'grant import increment install invite join kill leave lock log merge move new notify open patch pause pin place ' +
    'publish purchase rebuild record refresh refund register reindex reject release rename renew reorder reply ' +
    'restart restore resume return revoke rotate schedule sell share ship sign start stop store subscribe suspend ' +
    'sync terminate toggle transfer trigger truncate unblock unlock unsubscribe upgrade upload void wipe withdraw',
);
/** A name with one of these does whatever its arguments say, or more than one thing. */
export const OPEN_ENDED = setOf('or and then execute run exec sql');
/** A query in one of these languages, or to one of these stores, may as well be a write. */
export const DATABASES = setOf(
  'database db postgres postgresql pg mysql sqlite mongo mongodb redis graphql cypher bigquery snowflake raw',
);

/** Passing a conversation to another agent changes nothing outside it. */
export const HANDOFF_TOOL = /^(transfer|hand_?off)_to_(?!.*(human|account|bank|saving|checking|wallet))\w*agent$/i;
/** The tools through which frameworks take the model's last answer. PydanticAI appends the name of its type. */
export const FINAL_ANSWER_TOOL =
  /^(final_?(answer|result|output|response)|final_result_[A-Z]\w*|json|json_tool_call|set_model_response|structured_output|[Ff]inal(Answer|Result|Output|Response)|StructuredOutput)$/;

/** A description that says of the tool itself, and not of a file or a mode, that it only reads. */
export const SAYS_READ_ONLY =
  /(^|[.([] ?|\b(this tool|this|it) is )read[- ]only ?([.:;,)\]]|$)|^((run|execute)s? )?an? read[- ]only\b|(^|\. |\b(this tool|it) )has no side[- ]effects\b(?! (if|unless|when|except))/i;
/** One of these after a word shows that it is a verb. */
export const DETERMINERS = setOf('a an the it them one all its their this');
/** Finds the verb of a further thing that a description says the tool does: "and marks it as read". */
export const FURTHER_VERB = new RegExp(
  String.raw`(?:\b(?:and|then|also|or|will|may)|[,;]) (\p{L}+) (?=(?:${[...DETERMINERS].join('|')})\b)`,
  'giu',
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
