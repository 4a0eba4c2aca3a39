// What keeps a path from being served, and what to do about it.

/** Whether it takes a decision of the user, more runs, or a change to the agent. From the best news to the worst. */
export const OUTLOOKS = ['up to you', 'learning', 'partly served', 'left to the model'] as const;
export type Outlook = (typeof OUTLOOKS)[number];

export interface Lack {
  outlook: Outlook;
  what: string;
  next?: string;
}

export interface Diagnosis {
  outlook: Outlook;
  lacks: string[];
  next: string[];
}

/** A path is only as near to being served as its worst lack allows. Gives nothing for a path that lacks nothing. */
export function diagnosisOf(lacks: Lack[]): Diagnosis | undefined {
  const outlook = OUTLOOKS.findLast((candidate) => lacks.some((lack) => lack.outlook === candidate));
  return (
    outlook && {
      outlook,
      lacks: lacks.map(({ what }) => what),
      next: [...new Set(lacks.flatMap(({ next }) => next ?? []))],
    }
  );
}
