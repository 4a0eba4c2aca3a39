// Bundles @xenova/transformers into dist/. As a plain dependency it would bring `sharp`, whose install step fails
// for anyone who cannot download libvips, and a package's overrides do not reach its users.
import { copyFileSync } from 'node:fs';
import { build } from 'esbuild';

const standIns = {
  sharp: 'export default () => { throw new Error("images are not supported"); };',
  'onnxruntime-web': 'export default {};',
  // One thread: the default pool spins on every core, and those cores belong to the host agent.
  'onnxruntime-node': `
    import onnx from 'onnxruntime-node';
    const create = (model, options) =>
      onnx.InferenceSession.create(model, { ...options, intraOpNumThreads: 1, interOpNumThreads: 1 });
    export default { ...onnx, Tensor: onnx.Tensor, env: onnx.env, InferenceSession: { create } };`,
};

await build({
  entryPoints: ['models/embedder/transformers.ts'],
  outfile: 'dist/models/embedder/transformers.js',
  bundle: true,
  format: 'esm',
  platform: 'node',
  logLevel: 'error',
  plugins: [
    {
      name: 'stand-ins',
      setup(bundler) {
        bundler.onResolve({ filter: /^(sharp|onnxruntime-web|onnxruntime-node)$/ }, ({ path, namespace }) =>
          namespace === 'stand-in' ? { path, external: true } : { path, namespace: 'stand-in' },
        );
        bundler.onLoad({ filter: /./, namespace: 'stand-in' }, ({ path }) => ({ contents: standIns[path] }));
      },
    },
  ],
});
copyFileSync('node_modules/@xenova/transformers/LICENSE', 'dist/models/embedder/transformers.LICENSE');
copyFileSync('node_modules/@huggingface/jinja/LICENSE', 'dist/models/embedder/jinja.LICENSE');
