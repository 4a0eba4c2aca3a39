// What the help of a command that reads logs says of their formats and limits.

import { figure } from '../text/numbers.js';
import { FORMATS } from './formats.js';
import { LOG_LIMITS } from './limits.js';

const { mebibytes, lines, spans, steps } = LOG_LIMITS;

const formats = FORMATS.map(({ help }, index) => `  - ${index ? 'or ' : ''}${help.join('\n    ')}`);

export const LOG_HELP = `
A file is JSON or JSON Lines in UTF-8, gzipped if its name ends in .gz. It holds
${formats.join(';\n')}.
Its limits are ${mebibytes} MiB of text, ${figure(lines)} lines, ${figure(spans)} spans and ${figure(steps)} steps.
`;
