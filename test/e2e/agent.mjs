// An agent as a process of its own: `agent.mjs URL CALLS [unprivileged]`. It prints a line for each answer.
import { createShim } from '../../dist/runtime/bundled/index.js';

const [url, calls, unprivileged] = process.argv.slice(2);
// Root could write whatever the modes say.
if (unprivileged && process.getuid() === 0) process.setuid(65534);
const shim = createShim({ autostart: process.env.AUTOSTART === 'yes' });
for (let index = 0; index < Number(calls); index += 1) {
  const messages = [{ role: 'user', content: `${process.pid} ${index} ${'filler '.repeat(2000)}` }];
  const response = await shim.fetch(`${url}/chat/completions`, {
    method: 'POST',
    headers: { authorization: 'Bearer sk-scripted' },
    body: JSON.stringify({ model: 'scripted', messages }),
  });
  console.log((await response.json()).choices[0].message.content);
}
