import { requireBytes } from '../base/values.js';
import type { ValidationContext } from '../format/context.js';
import { ALWAYS_SIGNALED, ctrl } from '../format/control.js';
import { OCTOWORD_BYTES } from '../format/field.js';
import type { Transport } from '../format/opcodes.js';
import type { EntryBuffer } from '../sandbox/entry-buffer.js';
import { type QueueContext, scratchContext } from '../sandbox/queue-context.js';
import { stage, stagingArea } from '../sandbox/staging.js';
import { type Expectation, type Finding, isError, readExpectation, readFindings } from './findings.js';
import { guessTransport } from './guess.js';
import { Wqe } from './wqe.js';

export interface Validation {
  /** There is no error. There may be warnings. */
  readonly ok: boolean;
  readonly findings: Finding[];
  readonly expected: Expectation;
}

export function bytesOf(wqe: Wqe | Uint8Array): Uint8Array {
  return wqe instanceof Wqe ? wqe.bytes : requireBytes('a WQE', wqe);
}

function stageWqe(wqe: Wqe | Uint8Array): EntryBuffer {
  if (!(wqe instanceof Wqe)) return stage(bytesOf(wqe));
  const area = stagingArea(wqe.byteLength);
  wqe.copyTo(area.words, 0);
  return area;
}

/** The WQE's own transport, if it knows it. */
export function transportOf(wqe: Wqe | Uint8Array): Transport | undefined {
  return wqe instanceof Wqe ? wqe.transport : undefined;
}

/** Validates against a context that is already in the sandbox, and leaves the WQE in the staging area. */
export function validateIn(wqe: Wqe | Uint8Array, context: QueueContext): Validation {
  const area = stageWqe(wqe);
  const findings = area.checkWqe(0, wqe.byteLength, context) === 0 ? [] : readFindings();
  const signaled = wqe.byteLength >= OCTOWORD_BYTES && ctrl.ce(area.bytes, 0) >= ALWAYS_SIGNALED;
  const expected = readExpectation(findings, context.transport, ctrl.opcode(area.bytes, 0), signaled);
  return { ok: !findings.some(isError), findings, expected };
}

/** Moves the context past the WQE that was just checked. Only a sound UMR changes its key. */
export function advancePast(length: number, sound: boolean, context: QueueContext): void {
  const area = stagingArea(length);
  if (length < OCTOWORD_BYTES) return;
  // What a short buffer lacks counts as zero.
  area.bytes.fill(0, length, ctrl.ds(area.bytes, 0) * OCTOWORD_BYTES);
  if (sound) area.applyKeyChange(0, context);
  area.advance(0, context);
}

/** Checks one WQE: alone, or against whatever the context says of its queue, keys, device and peer. */
export function validate(wqe: Wqe | Uint8Array, context: ValidationContext = {}): Validation {
  const transport = context.transport ?? transportOf(wqe) ?? guessTransport(bytesOf(wqe));
  const queue = scratchContext(context);
  queue.transport = transport;
  return validateIn(wqe, queue);
}

/** Checks WQEs in the order of posting, following the counters, the fences and each UMR's effect on its key. */
export function validateSequence(wqes: Iterable<Wqe | Uint8Array>, context: ValidationContext = {}): Validation[] {
  const all: (Wqe | Uint8Array)[] = [];
  for (const wqe of wqes) all.push(wqe instanceof Wqe ? wqe : bytesOf(wqe));
  const { transport } = context;
  const queue = scratchContext(context);
  queue.followFetches();
  return all.map((wqe) => {
    queue.transport = transport ?? transportOf(wqe) ?? guessTransport(bytesOf(wqe));
    const validation = validateIn(wqe, queue);
    advancePast(wqe.byteLength, validation.ok, queue);
    return validation;
  });
}

/** The same for WQEs that would be posted together to a live queue. Neither its context nor its keys change. */
export function validateTogether(wqes: readonly (Wqe | Uint8Array)[], live: QueueContext): Validation[] {
  const queue = scratchContext({});
  queue.copyFrom(live);
  queue.followFetches();
  return wqes.map((wqe) => {
    const validation = validateIn(wqe, queue);
    advancePast(wqe.byteLength, false, queue);
    return validation;
  });
}
