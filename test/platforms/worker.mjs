// A worker for the tests, in a process that they can kill. It tells them of each call, and they say how it ends.
import { on } from 'node:events';
import { DefaultLogger, NativeConnection, Runtime } from '@temporalio/worker';

Runtime.install({ logger: new DefaultLogger('ERROR') });
const { createWorker, TOOL_NAMES } = await import(process.argv[2]);

let asked = 0;
const relay =
  (name) =>
  async (...args) => {
    const id = ++asked;
    const answers = on(process, 'message');
    process.send({ id, name, args });
    for await (const [answer] of answers) {
      if (answer.id !== id) continue;
      if (answer.error) throw new Error(answer.error);
      return answer.value;
    }
  };

const connection = await NativeConnection.connect({ address: process.env.TEMPORAL_ADDRESS });
const tools = Object.fromEntries(TOOL_NAMES.map((name) => [name, relay(name)]));
// With no workflow kept in memory, each step is decided after a replay of all the steps before it.
const options = { connection, maxCachedWorkflows: Number(process.argv[3]), stickyQueueScheduleToStartTimeout: '1s' };
const worker = await createWorker(tools, { fallback: relay('fallback') }, options);
process.send('ready');
await worker.run();
