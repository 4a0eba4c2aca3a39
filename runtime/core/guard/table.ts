// Every reason for which a step goes to the model. `deopt` marks those that mean a promoted chain stepped aside.

const deopt = (group: string, meaning: string) => ({ group, meaning, deopt: true });
const other = (group: string, meaning: string) => ({ group, meaning, deopt: false });

export const REASONS = {
  'no-chain': other('not learned', 'Nothing has been compiled for this point of a run'),
  'in-shadow': other('not learned', 'The chain has too little evidence so far'),
  'young-step': deopt('not learned', 'The chain is promoted, but this step of it has too little evidence'),
  'no-branch': deopt('input differs', 'On input like this the model does something that no step explains'),
  unbound: deopt('input differs', 'An argument has no value, or more than one'),
  'new-words': deopt('input differs', 'A message has wording that this step has not been right on'),
  'new-context': deopt('input differs', 'What fills the system prompt has content this step has not been right on'),
  'new-path': deopt('input differs', 'The run came here by calls that this step has not been right after'),
  'new-field': deopt('input differs', 'A result has fields that this step has not been right on'),
  'new-value': deopt('input differs', 'A result or an argument has a value that this step has not been right on'),
  'out-of-range': deopt('input differs', 'A number lies outside the range that this step has been right on'),
  'tool-error': deopt('input differs', 'A tool failed'),
  'far-from-cluster': deopt('input differs', "The message's embedding lies outside this step's cluster"),
  'low-confidence': deopt('input differs', 'Confidence is below the certified threshold'),
  'version-changed': deopt('agent changed', 'The model, tools or settings are new'),
  'prompt-changed': deopt('agent changed', "The system prompt's fixed text is new"),
  'snapshot-changed': deopt('agent changed', 'Responses name another model snapshot'),
  suspended: deopt('model drifted', 'The step has just missed, and is checked on every call until it is cleared'),
  demoted: deopt('model drifted', 'The step was demoted, and has not been learned again yet'),
  panic: deopt('policy', 'All serving is stopped: see `wellworn resume`'),
  disabled: deopt('policy', 'The chain is switched off: see `wellworn enable`'),
  denied: deopt('policy', 'The agent may not be served: see `wellworn allow --agent`'),
  'not-allowed': deopt('policy', 'The tool may not be served: see `wellworn allow`'),
  'over-limit': deopt('policy', 'An argument is outside the limits in the config'),
  'safety-check': deopt('policy', 'The answer hardly ever varies over open text, so the rare one is what matters'),
  'repeated-call': deopt('policy', 'The run already made this very call, which the model does not do here'),
  'repeated-request': deopt('policy', 'The same request was just served: a retry or a regenerate'),
  'too-many-served': deopt('policy', 'The run reached the cap on served steps in a row'),
  'trimmed-history': deopt('policy', 'The history was windowed, filtered or summarised, so no write is served'),
  redacted: deopt('policy', 'The answer depends on text that `redact` removed'),
  'shadow-mode': other('policy', 'The step would have been served, but the mode is `shadow`'),
  off: other('policy', 'The mode is `off`'),
  audit: other('audit', 'Drawn at random to compare the chain with the model'),
  'does-not-fit': deopt('request', "The answer breaks a schema, or the request's tool choice, stops or token limit"),
  declined: other('request', 'The request asks for something that only the provider can give'),
  unreadable: other('request', 'The request is malformed or past a limit'),
  'lease-expired': deopt('fault', 'No daemon is checking audits'),
  'no-embedding': deopt('fault', 'The step needs an embedding, and none came in time'),
  'bad-config': other('fault', 'config.json or an option is invalid'),
  'bad-chain': deopt('fault', 'A chain file is missing, corrupt or from a newer release'),
  'internal-error': other('fault', 'Wellworn itself failed'),
} as const;

export type Reason = keyof typeof REASONS;

export interface Exit {
  reason: Reason;
  detail?: string;
}
