// Checks the imports of the source in the current folder against the layout, and prints each breach.
import { posix } from 'node:path';
import { cruise } from 'dependency-cruiser';
import { RULES } from './rules.mjs';

/** Gives, for each folder, the other folders that its own files import, each with one import as an example. */
function folderGraph(modules) {
  const graph = new Map();
  for (const { source, dependencies } of modules) {
    const from = posix.dirname(source);
    if (!graph.has(from)) graph.set(from, new Map());
    for (const { resolved, module } of dependencies) {
      const to = posix.dirname(resolved);
      if (module.startsWith('.') && to !== from) graph.get(from).set(to, `${source} → ${resolved}`);
    }
  }
  return graph;
}

/** A folder and its parent count as two folders, which dependency-cruiser's own rule for folders does not do. */
function circlesIn(graph) {
  const circles = [];
  const finished = new Set();
  const visit = (folder, trail) => {
    const start = trail.findIndex((edge) => edge.folder === folder);
    if (start >= 0) circles.push(trail.slice(start).map(({ example }) => example));
    if (start >= 0 || finished.has(folder)) return;
    for (const [next, example] of graph.get(folder) ?? []) visit(next, [...trail, { folder, example }]);
    finished.add(folder);
  };
  for (const folder of graph.keys()) visit(folder, []);
  return circles;
}

const { output } = await cruise(
  ['runtime', 'models', 'migrations', 'daemon', 'tools'],
  // TypeScript 7 has no API that dependency-cruiser could parse with.
  { parser: 'swc', validate: true, ruleSet: { forbidden: RULES }, doNotFollow: { path: 'node_modules' } },
  {
    extensionAlias: { '.cjs': ['.cjs', '.cts'] },
    exportsFields: ['exports'],
    conditionNames: ['node', 'import', 'require', 'default'],
  },
);
const breaches = [
  ...output.summary.violations.map(({ rule, from, to }) => `${rule.name}: ${from} → ${to}`),
  ...circlesIn(folderGraph(output.modules)).map((imports) => `no circles between folders: ${imports.join(', ')}`),
];
for (const breach of breaches) console.error(breach);
console.log(`Checked the imports of ${output.modules.length} modules: ${breaches.length} against the layout.`);
if (breaches.length) process.exitCode = 1;
