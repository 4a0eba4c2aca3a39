// How each release of the AI SDK sends a stored Responses turn back: in full, or as a reference that only the provider
// can resolve. Its user agent shows the release.
import { modelNeeds } from './families.js';

type Release = [major: number, minor: number, patch: number];

/** The first releases that have a change, one for each major version that got it late. Later majors all have it. */
interface Change {
  openai: Release[];
  /** The provider's own name is often missing from the user agent. It pins this package, which is always there. */
  'provider-utils': Release[];
}

const CALLS_IN_FULL: Change = { openai: [[3, 0, 73]], 'provider-utils': [[4, 0, 31]] };
/** It holds only for a reasoning model's reply that came with no reasoning, as a served one does. */
const REPLIES_IN_FULL: Change = {
  openai: [
    [3, 0, 127],
    [4, 0, 93],
  ],
  'provider-utils': [
    [4, 0, 58],
    [5, 0, 60],
  ],
};

/** Nothing if the user agent names no release. */
function hasChange(userAgent: string, change: Change): boolean | undefined {
  for (const name of ['openai', 'provider-utils'] as const) {
    const found = new RegExp(`\\bai-sdk[/-]${name}/(\\d+)\\.(\\d+)\\.(\\d+)`).exec(userAgent);
    if (!found) continue;
    const [major, minor, patch] = found.slice(1).map(Number) as Release;
    const first = change[name].find((release) => release[0] === major);
    if (!first) return change[name].every((release) => release[0] < major);
    return minor === first[1] ? patch >= first[2] : minor > first[1];
  }
  return undefined;
}

export const isAiSdk = (userAgent: string): boolean => /\bai-sdk[/-]/.test(userAgent);

export const refersToCalls = (userAgent: string): boolean => hasChange(userAgent, CALLS_IN_FULL) === false;

/** The SDK gives a reasoning model its prompt as `developer`, so a `system` message shows that it sees none here. */
export function refersToReplies(userAgent: string, model: string, hasSystemMessage: boolean): boolean {
  const reasons = modelNeeds(model, 'reasonsForAiSdk') && !hasSystemMessage;
  return isAiSdk(userAgent) && !(reasons && hasChange(userAgent, REPLIES_IN_FULL));
}
