// What a check of the guard is. Each one declares the reasons that it can give, so a new reason is added beside the code
// that gives it, and nowhere else.

/** Why a step goes to the model. */
export interface Exit<Reason extends string = string> {
  reason: Reason;
  detail?: string;
}

export type ReasonGroup =
  'not learned' | 'input differs' | 'agent changed' | 'model drifted' | 'policy' | 'audit' | 'request' | 'fault';

export interface ReasonInfo {
  group: ReasonGroup;
  meaning: string;
  /** Whether it means that a promoted chain stepped aside. */
  deopt: boolean;
}

export const deopt = (group: ReasonGroup, meaning: string): ReasonInfo => ({ group, meaning, deopt: true });
export const noDeopt = (group: ReasonGroup, meaning: string): ReasonInfo => ({ group, meaning, deopt: false });

export interface Check {
  name: string;
  /** What it means to pass, in words. */
  passes: string;
  reasons: Record<string, ReasonInfo>;
}

/** A check that finds what the next one needs, or else says why the step goes to the model. */
interface Finder<Input, Output> extends Check {
  run(input: Input): Output;
}

export const isExit = <T extends object>(value: T): value is Extract<T, Exit> => 'reason' in value;

/** Three checks of which each is given what the one before it found. The first exit ends the sequence. */
export function sequence<Input, A extends object, B extends object, C, Checks extends [Check, Check, Check]>(
  ...checks: Checks & [Finder<Input, A>, Finder<Exclude<A, Exit>, B>, Finder<Exclude<B, Exit>, C>]
): { checks: Checks; run(input: Input): Extract<A | B, Exit> | C } {
  return {
    checks,
    run(input) {
      const first = checks[0].run(input);
      if (isExit(first)) return first;
      const second = checks[1].run(first as Exclude<A, Exit>);
      return isExit(second) ? second : checks[2].run(second as Exclude<B, Exit>);
    },
  };
}
