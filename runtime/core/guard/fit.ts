// Whether a turn meets what the request and the user's policy demand of it.
import { createRequire } from 'node:module';
import type { ValidateFunction } from 'ajv';
import { at, isObject, type Json, parseJson, walk } from '../json.js';
import { Recent } from '../memo.js';
import { type Call, jsonReply, type StepRequest, type Turn } from '../messages/message.js';
import { mayServe, type Policy } from '../policy.js';
import type { Exit } from './table.js';

const require = createRequire(import.meta.url);
const validators = new Recent<ValidateFunction | undefined>(500);
/** Tokens that a call may take beyond its text. */
const FRAMING_TOKENS = 8;

function compile(schema: Json): ValidateFunction | undefined {
  const { Ajv2020 }: typeof import('ajv/dist/2020.js') = require('ajv/dist/2020.js');
  try {
    const ajv = new Ajv2020({
      strict: false,
      validateSchema: false,
      validateFormats: false,
      meta: false,
      logger: false,
    });
    return ajv.compile(schema as object);
  } catch {
    return undefined;
  }
}

/** Nothing conforms to a schema that cannot be compiled. */
function conforms(value: Json | undefined, schema: Json): boolean {
  return value !== undefined && validators.obtain(JSON.stringify(schema), () => compile(schema))?.(value) === true;
}

/** A number this large lost digits when it was parsed, so a copy of it is another number. */
function isRounded(value: Json): boolean {
  return walk(value).some(([, part]) => typeof part === 'number' && Math.abs(part) > Number.MAX_SAFE_INTEGER);
}

function misfit({ calls, text }: Turn, { tools, demands }: StepRequest): string | undefined {
  const { allowed, mustCall, oneCall, stops, maxTokens, replySchema } = demands;
  for (const { name, args } of calls) {
    const tool = tools.find((offered) => offered.name === name);
    if (!tool || (allowed && !allowed.includes(name))) return `${name} is not offered`;
    if (!isObject(args) || !conforms(args, tool.schema)) return `the schema of ${name}`;
  }
  if (isRounded([jsonReply(text)?.value ?? null, ...calls.map(({ args }) => args)])) return 'a number too long to copy';
  if (!calls.length && !text.trim()) return 'an empty reply';
  if (!calls.length && mustCall) return 'a call is required';
  if (!calls.length && replySchema && !conforms(parseJson(text), replySchema)) return 'the schema of the reply';
  if (calls.length > 1 && oneCall) return 'parallel calls are off';
  const output = text + calls.map(({ name, args }) => name + JSON.stringify(args)).join('');
  if (stops?.some((stop) => output.includes(stop))) return 'a stop sequence';
  const tokens = Math.ceil(Buffer.byteLength(output) / 2) + FRAMING_TOKENS * calls.length;
  return maxTokens !== undefined && tokens > maxTokens ? 'the token limit' : undefined;
}

export function checkFit(turn: Turn, request: StepRequest): Exit | undefined {
  const refused = turn.calls.length ? request.demands.noCalls : request.demands.noReply;
  if (refused) return { reason: 'declined', detail: refused };
  const detail = misfit(turn, request);
  return detail ? { reason: 'does-not-fit', detail } : undefined;
}

/** An argument that is limited but missing is outside its limits: the tool's default is unknown. */
export function brokenLimit({ name, args }: Call, policy: Policy): string | undefined {
  return Object.entries(policy.tool(name).limits ?? {}).find(([argument, { min, max, oneOf }]) => {
    const value = at(args, argument.split('.'));
    if (oneOf && !oneOf.some((allowed) => allowed === value)) return true;
    if (min === undefined && max === undefined) return false;
    const number = typeof value === 'number' ? value : typeof value === 'string' && value.trim() ? Number(value) : NaN;
    return !(number >= (min ?? -Infinity) && number <= (max ?? Infinity));
  })?.[0];
}

export function checkPolicy({ calls }: Turn, policy: Policy): Exit | undefined {
  if (!policy.serve) return { reason: 'denied' };
  for (const call of calls) {
    const argument = brokenLimit(call, policy);
    if (argument !== undefined) return { reason: 'over-limit', detail: `${call.name}.${argument}` };
  }
  const barred = calls.find(({ name }) => !mayServe(policy, name));
  return barred && { reason: 'not-allowed', detail: barred.name };
}
