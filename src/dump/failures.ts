import { ctrl } from '../format/control.js';
import { tailFields } from '../format/cqe.js';
import { OCTOWORD_BYTES } from '../format/field.js';
import { CqeOpcode } from '../format/opcodes.js';
import { type CqeFields, FLUSH_SYNDROME, statusOfSyndrome } from '../format/statuses.js';
import type { Found, FoundCqe, FoundReport, FoundWqe } from './found.js';
import { hasErrorOpcode } from './hex/shapes.js';

/** How many lines may lie between a summary and its hex, or between a CQE and its WQE. */
export const REACH_LINES = 200;

/** A failed completion that the log shows, in hex or in words. */
export interface LoggedFailure {
  readonly found: FoundCqe | FoundReport;
  readonly fields: CqeFields;
}

export function failureIn(found: Found): LoggedFailure | undefined {
  if (found.type === 'report') return { found, fields: found.fields };
  const isError = found.type === 'cqe' && hasErrorOpcode(found.bytes, found.bytes.length - OCTOWORD_BYTES);
  return isError ? { found, fields: tailFields(found.bytes) } : undefined;
}

export function distance(one: Found, other: Found): number {
  return Math.max(0, one.line - other.lastLine, other.line - one.lastLine);
}

export const hasBytes = ({ found }: LoggedFailure): boolean => found.type === 'cqe' || found.isFromBytes === true;

const differ = <T>(one: T | undefined, other: T | undefined): boolean =>
  one !== undefined && other !== undefined && one !== other;
const shortHost = ({ origin }: Found): string | undefined => origin.host?.split('.')[0]?.toLowerCase();

/** Whether `summary` may be about the same completion as `full`: nothing that both state disagrees. */
export function isSummaryOf(summary: LoggedFailure, full: LoggedFailure): boolean {
  if (hasBytes(summary) || !hasBytes(full) || distance(summary.found, full.found) > REACH_LINES) return false;
  // Beside a dump, the flushes that the kernel's clients report are only its effects.
  if (summary.found.type === 'report' && summary.found.isRoutine) return true;
  const [said, held] = [summary.fields, full.fields];
  return !(
    differ(said.syndrome, held.syndrome) ||
    // A status with no syndrome stands for those whose meaning is not public.
    (said.syndrome === undefined && statusOfSyndrome(held.syndrome) !== undefined) ||
    differ(said.vendorSyndrome, held.vendorSyndrome) ||
    differ(said.opcode, held.opcode) ||
    differ(said.wqeCounter, held.wqeCounter) ||
    // The CQE of an Ethernet receive queue does not hold the queue's number.
    differ(said.qpn, held.qpn || undefined) ||
    differ(shortHost(summary.found), shortHost(full.found))
  );
}

/** Whether this is the WQE that the completion is about. */
export function isRequestOf(wqe: FoundWqe, { found, fields }: LoggedFailure): boolean {
  if (fields.opcode === CqeOpcode.RESP_ERR || distance(wqe, found) > REACH_LINES) return false;
  if (differ(shortHost(wqe), shortHost(found))) return false;
  const { failedSlot } = wqe;
  if (!failedSlot) return fields.qpn === ctrl.qpn(wqe.bytes, 0) && fields.wqeCounter === ctrl.index(wqe.bytes, 0);
  // The driver's word counts for more than the WQE's own bytes, which may be the very fault.
  const isSameSlot = fields.wqeCounter === undefined || fields.wqeCounter % failedSlot.blocks === failedSlot.index;
  return isSameSlot && found.line <= wqe.line && !differ(found.origin.program, wqe.origin.program);
}

/** Of several, the one with bytes, then one that is not a flush, then the nearest. */
export function likeliest(failures: readonly LoggedFailure[], near: Found): LoggedFailure | undefined {
  const penalty = (logged: LoggedFailure): number =>
    (hasBytes(logged) ? 0 : 4 * REACH_LINES) +
    (logged.fields.syndrome === FLUSH_SYNDROME ? 2 * REACH_LINES : 0) +
    distance(logged.found, near);
  return failures.reduce<LoggedFailure | undefined>(
    (best, next) => (best && penalty(best) <= penalty(next) ? best : next),
    undefined,
  );
}
