// Whether a call failed.
import { isObject, type Json, own } from '../json.js';
import { DENIAL, FAILURE } from '../languages/english.js';
import { READING } from '../settings.js';
import { structureOf } from '../text/structure.js';
import type { Result } from './message.js';

const ERROR_KEYS = ['error', 'errors', 'isError', 'is_error', 'denied'];
const SUCCESS_KEYS = ['ok', 'success', 'approved'];

function holdsSomething(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

/** Whether the protocol or the tool reports that the call failed, or the host that it refused to run it. */
export function isFailure(result: Result): boolean {
  if (result.failed) return true;
  const { value, prose } = structureOf(result);
  if (prose || !isObject(value)) {
    const start = (typeof value === 'string' ? value : result.text).slice(0, READING.failureWithin);
    return FAILURE.test(start) || DENIAL.test(start);
  }
  return (
    ERROR_KEYS.some((key) => holdsSomething(own(value, key))) ||
    SUCCESS_KEYS.some((key) => own(value, key) === false) ||
    value.status === 'error' ||
    value.type === 'execution-denied'
  );
}
