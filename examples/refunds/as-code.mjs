// Calls the exported function. See docs/typescript.md.
import { shop } from './shop.mjs';
import { runRefunds } from './wellworn-paths/refunds.js';

for (const text of ['Please refund order A-20417.', 'Please do not refund order A-20417.']) {
  const result = await runRefunds(text, shop, {
    fallback: (_history, { reason }) => `The agent takes over: ${reason}`,
  });
  console.log(result.by === 'chain' ? result.reply : result.answer);
}
