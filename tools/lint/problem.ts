// What lint finds.

export interface Problem {
  level: 'error' | 'warning';
  rule: 'format' | 'type' | 'unbound' | 'dead-branch' | 'loop' | 'policy' | 'temporal';
  message: string;
}

export type Note = (level: Problem['level'], rule: Problem['rule'], text: string) => void;
