// Runs the scripted agent until Wellworn serves all its steps. What was learned is then in .wellworn/.
import { copyFileSync, mkdirSync } from 'node:fs';
import { createShim } from 'wellworn';
import { runAgent, scriptedModel } from './shop.mjs';

mkdirSync('.wellworn', { recursive: true });
copyFileSync(new URL('config.json', import.meta.url), '.wellworn/config.json');
const shim = createShim({ home: '.wellworn', agent: 'refunds', scope: 'shop', fetch: scriptedModel });

let isLearned = false;
let runs = 0;
while (!isLearned && runs < 2000) {
  for (const end = runs + 100; runs < end; runs += 1) {
    const { steps } = await runAgent(shim.fetch, `Please refund order A-${10_000 + ((runs * 7919) % 90_000)}.`);
    isLearned ||= steps.every((step) => step === 'served');
  }
  await shim.sync();
}
await shim.close();
console.log(`${isLearned ? 'Learned' : 'Not learned'} in ${runs} runs.`);
