// Finds the time zones that a prompt speaks of. Beside a clock in UTC, "today" may be the day in any of them.

/** Names that the time zone database lacks, each with a zone that keeps the same time. */
const OTHER_NAMES = {
  'America/New_York': 'ET EST EDT Eastern Boston Washington Miami Atlanta',
  'America/Chicago': 'CT CST CDT Texas Dallas Houston Austin',
  'America/Denver': 'MST MDT',
  'America/Los_Angeles': 'PT PST PDT Pacific California Seattle Francisco',
  'Europe/London': 'BST UK Britain England',
  'Europe/Berlin': 'CET CEST Germany France Spain Italy Netherlands',
  'Europe/Athens': 'EET EEST Kyiv',
  'Asia/Kolkata': 'IST India Kolkata Delhi Mumbai Bangalore Bengaluru',
  'Asia/Shanghai': 'SGT HKT China Beijing',
  'Asia/Tokyo': 'JST KST Japan Korea',
  'Australia/Sydney': 'AEST AEDT Australia Canberra',
  'Pacific/Auckland': 'NZST NZDT Zealand Wellington',
};
const NAME = /\b[A-Z][A-Za-z]+\b/g;
const OFFSET = /\b(?:UTC|GMT) ?([+-]\d\d?)(?::?(\d\d))?\b/g;
const MINUTE = 60_000;

/** Places are keyed by the last word of their name, so "York" stands for New York. Too many zones only add caution. */
function indexZones(): Map<string, string[]> {
  const index = new Map<string, string[]>();
  const add = (name: string, zone: string): void => void index.set(name, [...(index.get(name) ?? []), zone]);
  for (const zone of Intl.supportedValuesOf('timeZone')) add(zone.split(/[/_-]/).at(-1) ?? '', zone);
  for (const [zone, names] of Object.entries(OTHER_NAMES)) for (const name of names.split(' ')) add(name, zone);
  return index;
}

let zonesByName: Map<string, string[]> | undefined;
const formats = new Map<string, Intl.DateTimeFormat>();

function offsetsWritten(text: string): number[] {
  return Array.from(text.matchAll(OFFSET), ([, hours = '', minutes = '0']) => {
    const sign = hours.startsWith('-') ? -1 : 1;
    return (Number(hours) * 60 + sign * Number(minutes)) * MINUTE;
  });
}

function offsetOf(timeZone: string, moment: Date): number {
  const format = formats.get(timeZone) ?? new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
  formats.set(timeZone, format);
  return offsetsWritten(format.format(moment))[0] ?? 0;
}

/** Whether some place or zone that the text names has another date than UTC at this moment. */
export function namesAnotherDay(text: string, moment: Date): boolean {
  zonesByName ??= indexZones();
  const names = new Set(text.replaceAll('_', ' ').match(NAME));
  const zones = [...names].flatMap((name) => zonesByName?.get(name) ?? []);
  const offsets = [...offsetsWritten(text), ...zones.map((zone) => offsetOf(zone, moment))];
  return offsets.some((offset) => new Date(moment.getTime() + offset).getUTCDate() !== moment.getUTCDate());
}
