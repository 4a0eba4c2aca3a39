// The build replaces this module with a bundle of the library: see tools/build.mjs.
export { env, pipeline } from '@xenova/transformers';
