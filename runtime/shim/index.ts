export type { Mode } from '../core/guard/guarded-step.js';
export type { CallOptions } from './request.js';
export { createShim, type Shim, type ShimOptions } from './shim.js';
