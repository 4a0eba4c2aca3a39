// Writes tests for an exported workflow. They start a Temporal server of their own.

import { casesSource, type Example } from '../typescript/examples.js';
import { quoted } from '../typescript/source.js';
import type { WorkflowNames } from './workflow.js';

export function workflowTestSource({ name, workflow }: WorkflowNames, examples: Example[]): string {
  const embeds = examples.some((example) => example.embeds);
  return `// Written by \`wellworn export\`. Each case is a step that the model answered.
// TEMPORAL_CLI names the \`temporal\` program. Without it, Temporal's SDK downloads that.
import { deepStrictEqual } from 'node:assert';
import { randomUUID } from 'node:crypto';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { TestWorkflowEnvironment } from '@temporalio/testing';
import { bundleWorkflowCode, Worker } from '@temporalio/worker';
import { ApplicationFailure } from '@temporalio/workflow';
${embeds ? "import { embed } from 'wellworn/embed';\n" : ''}import type { ChatMessage } from 'wellworn/steps';
import { type Activities, createWorker, TOOL_NAMES, workflowsPath } from ${quoted(`./${name}.worker.js`)};
import { approval, ${workflow}, taskQueue, waiting } from ${quoted(`./${name}.workflow.js`)};

${casesSource(examples)}

const calls: [string, unknown][] = [];
const fail = (name: string) => (args: unknown) => {
  calls.push([name, args]);
  throw ApplicationFailure.nonRetryable('no result');
};
const tools = Object.fromEntries(TOOL_NAMES.map((name) => [name, fail(name)])) as unknown as Activities;

/** What the workflow does next, with every approval given. Its tools fail, and what follows is not looked at. */
async function nextAfter(client: Client, workflowId: string, history: ChatMessage[]): Promise<object> {
  calls.length = 0;
  const handle = await client.workflow.start(${workflow}, { taskQueue, workflowId, args: [history] });
  while ((await handle.describe()).status.name === 'RUNNING') {
    for (const { id } of await handle.query(waiting)) await handle.signal(approval, { id, approved: true });
    await sleep(20);
  }
  const result = await handle.result();
  const turn = result.history[history.length];
  if (turn?.role !== 'assistant') return { reason: result.by === 'fallback' && result.reason };
  return turn.tool_calls ? { calls: calls.slice(0, turn.tool_calls.length) } : { reply: turn.content };
}

test('${workflow}', async (suite) => {
  const path = process.env.TEMPORAL_CLI;
  const server = await TestWorkflowEnvironment.createLocal(path ? { server: { executable: { type: 'existing-path', path } } } : {});
  suite.after(() => server.teardown());
  const { client, nativeConnection: connection } = server;
  const workflowBundle = await bundleWorkflowCode({ workflowsPath });
  const worker = await createWorker(tools, { fallback: () => null${embeds ? ', embed' : ''} }, { connection, workflowBundle });
  const ids: string[] = [];
  await worker.runUntil(async () => {
    for (const { name, history, expected } of cases) {
      const id = randomUUID();
      ids.push(id);
      await suite.test(name, async () => deepStrictEqual(await nextAfter(client, id, history), expected));
    }
  });
  await suite.test('every run replays from its history', async () => {
    const saved = ids.map(async (workflowId) => ({ workflowId, history: await client.workflow.getHandle(workflowId).fetchHistory() }));
    for await (const { error } of Worker.runReplayHistories({ workflowBundle }, await Promise.all(saved))) {
      if (error) throw error;
    }
  });
});
`;
}
