// Reads config.json.

import { existsSync, readFileSync } from 'node:fs';
import * as z from 'zod';
import type { Config } from '../core/config.js';
import { configSchema } from '../core/config.js';

/** A missing or empty file gives the defaults. Any other fault throws, naming the key. */
export function readConfig(file: string): Config {
  try {
    const text = existsSync(file) ? new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)) : '';
    const config = JSON.parse(text.trim() || '{}');
    // The schema's own copy would reorder the keys, and lose one that is named `__proto__`.
    configSchema.parse(config);
    return config;
  } catch (error) {
    const problems =
      error instanceof z.ZodError
        ? error.issues.map(({ path, message }) => (path.length ? `${path.join('.')}: ${message}` : message))
        : [`not readable as JSON in UTF-8 (${(error as Error).message.replace(/\s+/g, ' ')})`];
    throw new Error(`${file}: ${problems.join('; ')}`);
  }
}
