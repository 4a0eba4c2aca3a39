// Runs a worker and one refund that needs approval, on the server of `temporal server start-dev`. See docs/temporal.md.
import { setTimeout as sleep } from 'node:timers/promises';
import { Client } from '@temporalio/client';
import { NativeConnection } from '@temporalio/worker';
import { shop } from './shop.mjs';
import { createWorker } from './wellworn-workflows/refunds.worker.js';
import { approval, runRefundsWorkflow, taskQueue, waiting } from './wellworn-workflows/refunds.workflow.js';

const address = process.env.TEMPORAL_ADDRESS;
const connection = await NativeConnection.connect({ address });
const worker = await createWorker(
  { ...shop, resume_shipment: () => ({ resumed: true }), charge_again: () => ({ charged: true }) },
  { fallback: (_history, { reason }) => `The agent takes over: ${reason}` },
  { connection },
);
const client = new Client({ connection });

await worker.runUntil(async () => {
  const args = ['Please refund order A-20817.'];
  const run = await client.workflow.start(runRefundsWorkflow, { taskQueue, workflowId: crypto.randomUUID(), args });
  while ((await run.describe()).status.name === 'RUNNING') {
    for (const { id, tool, args } of await run.query(waiting)) {
      console.log(`Approving ${tool} of ${args.amount}`);
      await run.signal(approval, { id, approved: true });
    }
    await sleep(100);
  }
  const result = await run.result();
  console.log(result.by === 'chain' ? result.reply : result.answer);
});
await connection.close();
