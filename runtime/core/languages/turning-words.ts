// Words that can turn a request into another one: negations, conditions, exceptions, question words and "and".
//
// The guard knows such a word only beside the words that followed it. So a longer list only makes it more careful, and a
// language that is missing here relies on the rest of the guard.

const NEGATIONS = {
  english: "no not never none nothing neither nor 't dont doesnt didnt cant cannot wont without",
  german: 'nicht kein keine keinen keinem keiner keinesfalls nie niemals nichts ohne',
  dutch: 'niet geen nooit niets zonder',
  french: 'ne n pas jamais rien aucun aucune sans non',
  spanish: 'nunca jamás nada ningún ninguna ni sin tampoco',
  portuguese: 'não nem nenhum nenhuma sem',
  italian: 'mai niente nessun nessuna senza',
  polish: 'nie nigdy bez',
  russian: 'не нет ни никогда без',
  turkish: 'değil yok asla hayır sakın',
  indonesian: 'tidak jangan bukan belum tanpa',
  chinese: '不 别 別 没 沒 勿 无 無 非 未',
  japanese: 'な ず せ',
};

const OTHERS = {
  english:
    'if unless until till provided whether otherwise assuming once when after before while but except instead however ' +
    'although only rather also then additionally afterwards too plus and or why what who did should which whose would',
  german:
    'wenn falls sofern sobald bis nachdem bevor ob erst nach aber außer statt nur auch dann danach und oder warum wieso ' +
    'weshalb wer wann',
  dutch: 'als indien tenzij zodra totdat nadat voordat maar behalve alleen ook daarna en waarom wat wie wanneer',
  french: 'si sauf quand lorsque dès après avant mais seulement aussi puis ensuite et ou pourquoi qui quoi',
  spanish: 'cuando hasta después antes salvo menos pero excepto solo sólo también luego además y o qué quién cuándo',
  portuguese: 'se quando até depois mas exceto só também e quem',
  italian: 'finché dopo prima ma tranne anche poi perché chi cosa',
  polish: 'jeśli jeżeli gdy kiedy chyba ale tylko też potem oraz dlaczego czy',
  russian: 'если когда пока после но кроме только также потом и или почему зачем кто ли',
  turkish: 'eğer sonra önce ama sadece ayrıca ve veya neden niye kim',
  indonesian: 'jika kalau kecuali setelah sebelum tapi tetapi hanya juga lalu dan atau kenapa mengapa',
  chinese: '如 若 除 等 再 后 後 但 只 也 并 並 和 还 還 为 為 谁 誰 吗 嗎',
  japanese: 'ら ば も か と',
};

const wordsIn = (lists: Record<string, string>): string[] => Object.values(lists).flatMap((list) => list.split(' '));

export const NEGATING_WORDS: ReadonlySet<string> = new Set(wordsIn(NEGATIONS));
export const TURNING_WORDS: ReadonlySet<string> = new Set([...NEGATING_WORDS, ...wordsIn(OTHERS)]);

/** In a reply these deny as a negation does. */
export const DENYING_WORDS: ReadonlySet<string> = new Set(['unable', 'impossible', 'unavailable', 'unsuccessful']);
