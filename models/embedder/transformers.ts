// The build replaces this module with a bundle of the library: see bundle.mjs.
export { env, pipeline } from '@xenova/transformers';
