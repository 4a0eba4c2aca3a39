// What a family of models demands of the turns in its history, by whichever protocol it is reached.

/** Whether a request switches the model's thinking on or off, or leaves it to the model. */
export type Thinking = 'enabled' | 'disabled' | 'adaptive' | undefined;

export function thinkingOf(type: unknown): Thinking {
  if (type === undefined || type === null) return undefined;
  return type === 'disabled' || type === 'adaptive' ? type : 'enabled';
}

/** Why the provider would refuse a history in which a turn has no reasoning. DeepSeek thinks unless told not to. */
export function reasoningRequired(model: string, thinking: Thinking): string | undefined {
  const advice = 'thinking: the provider checks the reasoning in a history; set its type to disabled';
  if (/deepseek/i.test(model)) return thinking === 'disabled' ? undefined : advice;
  return thinking === 'enabled' ? `${advice}, or to adaptive` : undefined;
}

/** From Gemini 3 on, a call in a history needs a signature. A name without a number may be any of them. */
export function signsCalls(model: string): boolean {
  return /gemini-(?![12]\.)/i.test(model);
}

export function signatureRequired(model: string): string | undefined {
  return signsCalls(model) ? 'model: its calls need a signature here; use the generateContent API' : undefined;
}
