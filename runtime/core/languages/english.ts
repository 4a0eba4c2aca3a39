// Words that turn a request into another one. Where text is too varied for every new word to be an alarm, these still
// are. The lists are English; other languages rely on the rest of the support.

const MARKS: Record<string, string> = {
  negation: "no not never none nothing neither nor 't dont doesnt didnt cant cannot wont without",
  condition: 'if unless until provided whether otherwise assuming',
  exception: 'but except instead however although only rather',
  'second request': 'also then additionally afterwards too plus',
};

const MARK_OF = new Map(Object.entries(MARKS).flatMap(([mark, words]) => words.split(' ').map((word) => [word, mark])));
const OPPOSITES = [
  ['enable', 'disable'],
  ['on', 'off'],
  ['add', 'remove'],
  ['open', 'close'],
  ['start', 'stop'],
  ['increase', 'decrease'],
  ['accept', 'reject'],
  ['approve', 'deny'],
  ['allow', 'block'],
];
const NEGATING_PREFIXES = ['un', 'dis', 'de', 'non'];

export function markOf(word: string): string | undefined {
  return MARK_OF.get(word);
}

/** The words that say the opposite of this one. */
export function oppositesOf(word: string): string[] {
  const listed = OPPOSITES.filter((pair) => pair.includes(word)).flat();
  const derived = NEGATING_PREFIXES.map((prefix) =>
    word.startsWith(prefix) ? word.slice(prefix.length) : prefix + word,
  );
  return [...listed, ...derived.filter((other) => other.length > 3)].filter((other) => other !== word);
}
