// `wellworn/path`: runs chains that are held as data over the host's tools. The files that release 0.1 exported call this.

import * as z from 'zod';
import { versionSchema } from './core/chain/catalog.js';
import { programSchema } from './core/chain/chain-file.js';
import { configSchema } from './core/config.js';
import { frozenEmbedder } from './core/guard/embedding.js';
import { decideFrozen, sourceFor } from './core/guard/frozen.js';
import type { Trace } from './core/guard/trace.js';
import { jsonSchema } from './core/json.js';
import { memoize } from './core/memo.js';
import { SETTINGS } from './core/settings.js';
import { hostOf, type PathOptions, type PathResult, runToEnd, type Stop } from './exported/loop.js';
import type { ChatMessage } from './protocols/chat.js';

export type { ChatMessage, PathOptions, PathResult, Stop };

export const PATH_FORMAT = { format: 'wellworn.path', version: 1 } as const;

const pathFileSchema = z.object({
  format: z.literal(PATH_FORMAT.format),
  version: z.literal(PATH_FORMAT.version, 'these chains were exported by a newer release of Wellworn'),
  agent: versionSchema,
  tools: z.array(z.object({ name: z.string(), description: z.string(), schema: jsonSchema })),
  config: configSchema,
  programs: z.record(z.string(), programSchema),
});
/** The data as an exported file holds it. */
export type PathData = z.input<typeof pathFileSchema>;

const checked = memoize((data: object) => pathFileSchema.parse(data));

/** A string is the user's first message. A history is taken up where it ends, and is not changed. */
export async function runPath<Answer>(
  chains: object,
  input: string | readonly ChatMessage[],
  tools: object,
  options: PathOptions<Answer>,
): Promise<PathResult<Answer>> {
  const { agent: version, tools: offered, config, programs } = checked(chains);
  const embed = frozenEmbedder(options.embed, SETTINGS);
  const decide = (trace: Trace) =>
    decideFrozen(trace, sourceFor({ version, programs, config }, trace), embed, SETTINGS);
  return runToEnd({ version, tools: offered, decide }, input, hostOf(tools), options);
}
