export type { Mode } from '../core/messages/message.js';
export type { CallOptions } from './request.js';
export { createShim, type Shim, type ShimOptions } from './shim.js';
