// Writes the worker of an exported workflow, which makes activities of the user's tools and fallback.

import type { Policy } from '../../../runtime/core/policy.js';
import { key, quoted, valueLiteral } from '../typescript/source.js';
import { compensatorsOf } from './settings.js';

export function workerSource(name: string, policy: Policy, called: string[]): string {
  const compensators = compensatorsOf(policy, called).filter((tool) => !called.includes(tool));
  const members = [...called, ...compensators].map((tool) => {
    const undone = called.filter((other) => policy.tool(other).temporal?.compensate === tool);
    const takes = [...(called.includes(tool) ? [tool] : []), ...undone].map(quoted).join(' | ');
    return `  ${key(tool)}: Activity<${takes}>;\n`;
  });
  const types = members.length
    ? `type Activity<Name extends keyof Tools> = (args: Parameters<Tools[Name]>[0], context: CallContext) => unknown;

/** A compensating tool gets the arguments of the call that it undoes. */
export interface Activities {
${members.join('')}}`
    : 'export type Activities = object;';
  return `// The worker for ${name}.workflow.ts. Written by \`wellworn export\`.
import { extname, join } from 'node:path';
import { Worker, type WorkerOptions } from '@temporalio/worker';
import type { PathOptions } from 'wellworn/steps';
${members.length ? `import type { Tools } from ${quoted(`./${name}.js`)};\n` : ''}import { ${members.length ? 'type CallContext, ' : ''}taskQueue } from ${quoted(`./${name}.workflow.js`)};

${types}

export const TOOL_NAMES: string[] = ${valueLiteral([...called, ...compensators])};
export const workflowsPath = join(import.meta.dirname, \`${name}.workflow\${extname(import.meta.filename)}\`);

/** \`options\` are Temporal's own, such as \`connection\` and \`namespace\`. Call \`run()\` on the result. */
export function createWorker(
  tools: Activities,
  { fallback, embed }: Pick<PathOptions<unknown>, 'fallback' | 'embed'>,
  options: Partial<WorkerOptions> = {},
): Promise<Worker> {
  const toolActivities = TOOL_NAMES.map((name) => {
    const tool = Reflect.get(tools, name);
    if (typeof tool !== 'function') throw new TypeError(\`The tool \${name} is missing.\`);
    return [name, async (args: object, context: object) => tool.call(tools, args, context)];
  });
  const activities = {
    ...Object.fromEntries(toolActivities),
    'wellworn:fallback': async (...args: Parameters<typeof fallback>) => fallback(...args),
    'wellworn:embed': async (text: string, model?: string) => Array.from((await embed?.(text, model)) ?? []),
  };
  return Worker.create({ taskQueue, ...(!options.workflowBundle && { workflowsPath }), activities, ...options });
}
`;
}
