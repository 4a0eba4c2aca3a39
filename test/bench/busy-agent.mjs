// One of several agents that share a home. It opens runs for a while, and reports the reasons that they got.
import { setTimeout as sleep } from 'node:timers/promises';
import { createShim } from 'wellworn';
import { answerWith, postTo, seed } from './kit.mjs';
import { openStep } from './steps.mjs';

const { home, conversations, seconds, pauseMs } = JSON.parse(process.argv[2]);
seed(process.pid);
const shim = createShim({ home, autostart: false, fetch: answerWith });
const until = performance.now() + 1000 * seconds;
const reasons = [];

async function converse() {
  while (performance.now() < until) {
    await sleep(2 * pauseMs * Math.random());
    const response = await postTo(shim, ...openStep());
    await response.json();
    reasons.push(response.headers.get('x-wellworn-reason'));
  }
}

await Promise.all(Array.from({ length: conversations }, converse));
await shim.close();
process.send(reasons, () => process.disconnect());
