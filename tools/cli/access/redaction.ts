// Loads the function that `--redact` names.

import { existsSync } from 'node:fs';
import { pathToFileURL } from 'node:url';
import type { Redact } from '../../../runtime/core/messages/redact.js';
import { CommandError } from '../invocation/error.js';
import type { Invocation } from '../invocation/invocation.js';

const ADVICE = [
  'Name a JavaScript module with the function that your shim has, such as',
  "  export const redact = (text) => text.replace(/\\d{13,19}/g, '[card]');",
];

const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The function that it gives throws a `CommandError` where the user's own throws, or gives anything but text. */
export async function loadRedaction(cli: Invocation, file: string): Promise<Redact> {
  if (!existsSync(cli.resolve(file))) throw new CommandError(`${file} does not exist.`, ADVICE);
  const loaded = await import(pathToFileURL(cli.resolve(file)).href).catch((error: unknown) => {
    throw new CommandError(`${file} cannot be loaded: ${messageOf(error)}`, ADVICE);
  });
  const redact: unknown = loaded.redact ?? loaded.default?.redact ?? loaded.default;
  if (typeof redact !== 'function') throw new CommandError(`${file} exports no function "redact".`, ADVICE);
  return (text) => {
    try {
      const redacted: unknown = redact(text);
      if (typeof redacted !== 'string') throw new Error('it must return a string, and not a promise of one');
      return redacted;
    } catch (error) {
      throw new CommandError(`The redaction in ${file} failed: ${messageOf(error)}`, [
        'Nothing of the file that was being read has been stored.',
      ]);
    }
  };
}
