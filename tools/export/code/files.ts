// The files of an export as code: for each version a module, its data and its tests, and for Temporal a workflow.

import type { Store } from '../../../daemon/store/store.js';
import type { Config } from '../../../runtime/core/config.js';
import { digest } from '../../../runtime/core/digest.js';
import { policyFor } from '../../../runtime/core/policy.js';
import type { Bundle } from '../bundle.js';
import { workflowTestSource } from '../temporal/tests.js';
import { workerSource } from '../temporal/worker.js';
import { toolTable, workflowSource } from '../temporal/workflow.js';
import { type Example, examplesFor, testSource } from '../typescript/examples.js';
import { type ExportedModule, exportedModule } from '../typescript/module.js';

function temporalFiles(module: ExportedModule, { version }: Bundle, config: Config, examples: Example[]) {
  const { name, run, called, files } = module;
  const policy = policyFor(config, version.agent, version.tools);
  const table = toolTable(policy, called);
  const taskQueue = `${name}-${digest(JSON.stringify([...files.values(), table]), 8)}`;
  const names = { name, workflow: `${run}Workflow`, taskQueue };
  return new Map([
    [`${name}.workflow.ts`, workflowSource(names, table)],
    [`${name}.worker.ts`, workerSource(name, policy, called)],
    [`${name}.test.ts`, workflowTestSource(names, examples)],
  ]);
}

/** Gives the files' texts by their names. */
export async function codeFiles(
  store: Store,
  bundles: Bundle[],
  config: Config,
  to: 'typescript' | 'temporal',
): Promise<Map<string, string>> {
  const files = new Map<string, string>();
  for (const bundle of bundles) {
    const module = exportedModule(bundle, bundles, config);
    const examples = await examplesFor(store, bundle, config);
    const more =
      to === 'temporal'
        ? temporalFiles(module, bundle, config, examples)
        : new Map([[`${module.name}.test.ts`, testSource(module.name, module.run, module.called, examples)]]);
    for (const [name, text] of [...module.files, ...more]) files.set(name, text);
  }
  return files;
}
