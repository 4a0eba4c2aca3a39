// What each family of models needs, by whichever protocol it is reached. Model names are matched here and nowhere else.

interface Needs {
  /** It thinks unless it is told not to, and its provider then refuses a history in which a turn has no reasoning. */
  thinksByDefault: boolean;
  /** Gateways turn a reasoning effort into thinking for it. */
  effortMeansThinking: boolean;
  /** A call in its history needs a signature. */
  signsCalls: boolean;
  /** It is not known to take the stand-in for a signature that its maker documents. */
  standInUntried: boolean;
  /** Each of its messages has a `phase`. */
  phasedMessages: boolean;
}

const FAMILIES: { names: RegExp; needs: Partial<Needs> }[] = [
  { names: /claude/i, needs: { effortMeansThinking: true } },
  { names: /deepseek/i, needs: { thinksByDefault: true, effortMeansThinking: true } },
  // From Gemini 3 on. A name without a number may be any of them.
  { names: /gemini-(?![12]\.)/i, needs: { signsCalls: true } },
  { names: /gemini-([4-9]|\d\d)/i, needs: { standInUntried: true } },
  { names: /^gpt-(5\.[3-9]|[6-9])/, needs: { phasedMessages: true } },
];

/** `models` may hold several names, where a router can fall back to any of them. */
export function modelNeeds(models: string, need: keyof Needs): boolean {
  return FAMILIES.some(({ names, needs }) => needs[need] && names.test(models));
}

/** Whether a request switches the model's thinking on or off, or leaves it to the model. */
export type Thinking = 'enabled' | 'disabled' | 'adaptive' | undefined;

export function thinkingOf(type: unknown): Thinking {
  if (type === undefined || type === null) return undefined;
  return type === 'disabled' || type === 'adaptive' ? type : 'enabled';
}

/** Why the provider would refuse a history in which a turn has no reasoning. */
export function reasoningRequired(model: string, thinking: Thinking): string | undefined {
  const advice = 'thinking: the provider checks the reasoning in a history; set its type to disabled';
  if (modelNeeds(model, 'thinksByDefault')) return thinking === 'disabled' ? undefined : advice;
  return thinking === 'enabled' ? `${advice}, or to adaptive` : undefined;
}

export function signatureRequired(model: string): string | undefined {
  return modelNeeds(model, 'signsCalls')
    ? 'model: its calls need a signature here; use the generateContent API'
    : undefined;
}
