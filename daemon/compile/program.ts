// Makes a program ready for the store.

import type { Program } from '../../runtime/core/chain/chain.js';
import { stringifyProgram } from '../../runtime/core/chain/chain-file.js';
import type { StoredProgram } from '../lifecycle/events.js';

/** `through` is the newest step that the program can have been made from. */
export function storedProgram(program: Program, through: number): StoredProgram {
  return { text: stringifyProgram(program), rules: Object.keys(program.rules), through };
}
