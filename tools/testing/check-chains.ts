// Holds a home's chains to a recording. No agent, model or daemon takes part.
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { embed as localEmbed } from '../../models/embedder/embed.js';
import { decideFrozen } from '../../runtime/core/guard/frozen.js';
import type { Embed } from '../../runtime/core/guard/guarded-step.js';
import { turnKey } from '../../runtime/core/messages/identity.js';
import { homeAt } from '../../runtime/shim/home.js';
import { Library } from '../../runtime/shim/library.js';
import { traceOf } from '../../runtime/shim/system.js';
import { divergence, messageLines } from './difference.js';
import { readRecording } from './recording.js';

/**
 * Each step must be left to the model or be answered as recorded, and of those marked `bad`, not all may be answered so
 * again. Gives for each step `served`, or else the reason why not.
 */
export async function checkChains(
  file: string | URL,
  { home: folder, embed = localEmbed }: { home?: string | URL; embed?: Embed } = {},
): Promise<string[]> {
  const { takes, scope } = readRecording(file);
  const home = homeAt(folder instanceof URL ? fileURLToPath(folder) : folder);
  if (!existsSync(home.index))
    throw new Error(`${home.root} holds no chains. Name a home, or what \`wellworn export\` wrote.`);
  const library = new Library(home);
  library.refresh();
  const verdicts: string[] = [];
  let repeated = 0;
  for (const { number, version, request, turn, bad } of takes) {
    const trace = traceOf({ scope }, version.host, request);
    trace.signature = version.signature;
    const { reason, detail, prediction } = await decideFrozen(trace, library, embed);
    // These would let every step pass.
    if (['bad-config', 'bad-chain', 'no-embedding', 'panic'].includes(reason ?? ''))
      throw new Error(`Step ${number} cannot be checked: ${reason}${detail ? ` (${detail})` : ''}.`);
    verdicts.push(reason ?? 'served');
    if (reason || !prediction) continue;
    const same = turnKey(prediction.turn) === turnKey(turn);
    if (bad) repeated += Number(same);
    else if (!same)
      throw divergence(
        `Step ${number} of ${takes.length} would be served otherwise.`,
        messageLines(turn),
        messageLines(prediction.turn),
      );
  }
  const marked = takes.filter(({ bad }) => bad).map(({ number }) => number);
  if (repeated && repeated === marked.length)
    throw divergence(`The run was reported as bad, and would be served as it was again (step ${marked.join(', ')}).`);
  return verdicts;
}
