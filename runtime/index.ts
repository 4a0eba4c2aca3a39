export type { CallOptions } from './request.js';
export { createShim, type Shim, type ShimOptions } from './shim.js';
export type { Mode } from './step.js';
