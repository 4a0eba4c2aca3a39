// Checks the parts of a program that let a rule be right without giving the model's very turn.

import type { Action } from '../../runtime/core/chain/action.js';
import { fieldAsReply, toolsIn } from '../../runtime/core/chain/action.js';
import type { Program, Rule } from '../../runtime/core/chain/chain.js';
import { faultInWording } from '../../runtime/core/chain/user-wording.js';
import { own } from '../../runtime/core/json.js';
import type { Meaning } from '../../runtime/core/meaning/meaning.js';
import type { Policy } from '../../runtime/core/policy.js';
import { effectOf, proseIn } from '../../runtime/core/policy.js';
import { count } from '../text/numbers.js';
import type { Note } from './problem.js';

function checkSlots(name: string, reply: Action | undefined, { slots }: Meaning, note: Note): void {
  if (reply?.kind !== 'reply' || reply.text.kind !== 'template') {
    note('error', 'type', `${name} has a meaning, and is no template`);
    return;
  }
  const filled = reply.text.parts.filter((part) => typeof part !== 'string').length;
  if (filled !== slots.length)
    note('error', 'unbound', `${name} has ${count(filled, 'slot')}, and its meaning names ${slots.length}`);
}

export function checkMeaning(id: string, rule: Rule, policy: Policy, note: Note): void {
  const { action, meaning, prose = {} } = rule;
  if (meaning) checkSlots('the reply', action, meaning, note);
  for (const [name, field] of Object.entries(prose)) {
    checkSlots(`the field ${name}`, fieldAsReply(action, name), field.meaning, note);
    for (const tool of toolsIn(action).filter((called) => proseIn(policy, called, name) === false))
      note('warning', 'policy', `${tool}.${name} is not marked as prose, so its calls are left to the model`);
  }
  const wording = policy.wording(id);
  const fault = wording === undefined ? undefined : faultInWording(wording, rule);
  if (fault) note('error', 'policy', `its wording in the config cannot be served: ${fault}`);
}

/** A part is taken to be right whenever its whole is, so it may call no tool that the whole does not. */
export function checkParts({ action, parts = [] }: Rule, { rules }: Program, note: Note): void {
  for (const id of parts) {
    const part = own(rules, id);
    const tools = part ? toolsIn(part.action) : [];
    if (!part) note('error', 'unbound', `there is no step ${id}, which it names as a part`);
    else if (!tools.length || tools.some((tool) => !toolsIn(action).includes(tool)))
      note('error', 'type', `step ${id} is named as a part, and does something that this step does not`);
  }
}

/** A stray is passed over when an answer is judged, which only a read may be. */
export function checkStrays({ habits }: Program, policy: Policy, note: Note): void {
  for (const tool of (habits?.strays ?? []).filter((stray) => effectOf(policy, stray) !== 'read'))
    note('error', 'policy', `${tool} is listed as a stray, and is no read`);
}
