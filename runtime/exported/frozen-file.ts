// A whole export in one JSON value, for a platform that has no file system.

import * as z from 'zod';
import { catalogSchema } from '../core/chain/catalog.js';
import { programSchema } from '../core/chain/chain-file.js';
import { configSchema } from '../core/config.js';

export const FROZEN_FORMAT = { format: 'wellworn.frozen', version: 2 } as const;

export const frozenFileSchema = catalogSchema.extend({
  format: z.literal(FROZEN_FORMAT.format, 'give it the chains.json that `wellworn export --to web` writes'),
  version: z.literal([1, FROZEN_FORMAT.version], 'these chains were exported by a newer release of Wellworn'),
  salt: z.string(),
  config: configSchema,
  /** By the chain's id. */
  programs: z.record(z.string(), programSchema),
});
