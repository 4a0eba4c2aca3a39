// Whether a call failed.
import { isObject, type Json, type JsonObject, own } from '../json.js';
import { FAILED_STATUS, saysFailure } from '../languages/effects.js';
import { READING } from '../settings.js';
import { parseStructure, type Structure, structureOf } from '../text/structure.js';
import type { Result } from './message.js';

const ERROR_KEYS = ['error', 'errors', 'isError', 'is_error', 'denied', 'exception', 'errorMessage', 'error_message'];
const SUCCESS_KEYS = ['ok', 'success', 'approved'];
const STATUS_KEYS = ['status', 'statusCode', 'status_code', 'outcome'];
const EXIT_CODE_KEYS = ['exit_code', 'exitCode', 'returncode'];
/** Frameworks put what a tool gave under one of these keys, with at most a label beside it. */
const WRAPPER_KEYS = ['content', 'return_value', 'result', 'output', 'response', 'text'];
const LABEL_KEYS = ['name', 'type', 'isError'];
const HTTP_ERROR = /^[45]\d\d$/;

function holdsSomething(value: Json | undefined): boolean {
  return typeof value === 'object' && value !== null ? Object.keys(value).length > 0 : Boolean(value);
}

function isFailedStatus(status: Json | undefined): boolean {
  if (typeof status !== 'string' && typeof status !== 'number') return false;
  return FAILED_STATUS.test(String(status)) || HTTP_ERROR.test(String(status));
}

function fieldsReportFailure(value: JsonObject): boolean {
  return (
    ERROR_KEYS.some((key) => holdsSomething(own(value, key))) ||
    SUCCESS_KEYS.some((key) => own(value, key) === false) ||
    STATUS_KEYS.some((key) => isFailedStatus(own(value, key))) ||
    EXIT_CODE_KEYS.some((key) => Number(own(value, key))) ||
    value.type === 'execution-denied'
  );
}

/** What a wrapper holds. MCP gives a list of parts, of which the first has the tool's words. */
function unwrapped(value: JsonObject): Json | undefined {
  const [key = '', ...others] = Object.keys(value).filter((name) => !LABEL_KEYS.includes(name));
  if (others.length || !WRAPPER_KEYS.includes(key)) return undefined;
  const inner = value[key];
  if (!Array.isArray(inner)) return inner;
  return isObject(inner[0]) && inner[0].type === 'text' ? inner[0] : undefined;
}

function reportsFailure({ value, prose }: Structure, text: string): boolean {
  if (prose || !isObject(value)) {
    return saysFailure((typeof value === 'string' ? value : text).slice(0, READING.failureWithin));
  }
  if (fieldsReportFailure(value)) return true;
  const inner = unwrapped(value);
  if (typeof inner === 'string') return reportsFailure(parseStructure(inner), inner);
  return isObject(inner) && reportsFailure({ value: inner, prose: false }, '');
}

/** Whether the protocol or the tool reports that the call failed, or the host that it refused to run it. */
export function isFailure(result: Result): boolean {
  return result.failed || reportsFailure(structureOf(result), result.text);
}
