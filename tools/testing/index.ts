// `wellworn/testing`
export { type Agreement, type AgreementOptions, agreement, type Rollout } from './agreement.js';
export { checkChains } from './check-chains.js';
export { type Replay, type ReplayOptions, replay } from './replay.js';
export { type Judge, type ReplyCheck, sameReply } from './replies.js';
export { rollouts } from './rollouts.js';
