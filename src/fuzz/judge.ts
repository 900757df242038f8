// Compares what a device did with what was predicted.

import { hex } from '../base/hex.js';
import { Opcode } from '../format/opcodes.js';
import type { Completion } from '../verbs/index.js';
import { type FuzzCase, isSignaled, type Step } from './cases/case.js';
import { Fields, fieldIn, named } from './cases/fields.js';
import { ARENA_START, testbedKeys } from './cases/testbed.js';
import type { ExpectedFrame } from './model/effects.js';
import type { ExpectedReceive, Prediction } from './model/predictor.js';
import type { Observation } from './target/target-pair.js';

/** The first way in which a case did not go as predicted. */
export interface Disagreement {
  readonly kind: 'status' | 'receive' | 'memory' | 'frame' | 'crash' | 'hang';
  /** The position of the WQE that it shows at, as far as that is known. */
  readonly step: number;
  /** These two are short and hold no number that varies, since findings are told apart by them. */
  readonly expected: string;
  readonly observed: string;
  readonly detail?: string;
}

const SILENCE = 'no completion';
const FLUSHED = 'wr_flush_err';
const FIRST_ERROR_ONLY = named('ctrl', 'ce', 'onFirstError');

export function judgeSends(
  { steps }: FuzzCase,
  prediction: Prediction,
  { sends, hasMarker }: Observation,
): Disagreement | undefined {
  const fails = prediction.steps[prediction.steps.length - 1]?.status !== 'success';
  let next = 0;
  for (let position = 0; position < steps.length + Number(hasMarker); position++) {
    const step: Step | undefined = steps[position];
    const status = prediction.steps[position]?.status ?? (fails ? FLUSHED : 'success');
    const expected = status === 'success' && step && !isSignaled(step) ? SILENCE : status;
    const observed = sends[next]?.id === position + 1 ? (sends[next++] as Completion).status : SILENCE;
    const maySkipFlush = status === FLUSHED && step && fieldIn(step.bytes, Fields.ce) === FIRST_ERROR_ONLY;
    if (observed === expected || (maySkipFlush && observed === SILENCE)) continue;
    return {
      kind: 'status',
      step: Math.min(position, steps.length - 1),
      expected,
      observed,
      ...(!step && { detail: 'at the NOP that follows the case' }),
    };
  }
  if (next === sends.length) return undefined;
  return { kind: 'status', step: steps.length - 1, expected: SILENCE, observed: 'a completion out of order' };
}

function receiveFault(
  expected: ExpectedReceive,
  completion: Completion,
  relocateKey: (key: number) => number,
): [string, unknown, unknown] | undefined {
  const { opcode, imm } = expected;
  const carriesImm = opcode === Opcode.SEND_IMM || opcode === Opcode.RDMA_WRITE_IMM;
  const wanted = opcode === Opcode.RDMA_WRITE_IMM ? 'recv_rdma_with_imm' : 'recv';
  if (completion.opcode !== wanted) return ['opcode', wanted, completion.opcode];
  if (completion.byteLength !== expected.byteLength) return ['length', expected.byteLength, completion.byteLength];
  if (completion.imm !== (carriesImm ? imm : undefined))
    return ['immediate', carriesImm ? imm : 'none', completion.imm ?? 'none'];
  const invalidated = opcode === Opcode.SEND_INVAL ? relocateKey(imm) : undefined;
  return completion.invalidatedRkey === invalidated
    ? undefined
    : ['invalidated key', invalidated ?? 'none', completion.invalidatedRkey ?? 'none'];
}

/** A peer that refuses a message may fail a receive for it too, so only failures that were predicted are compared. */
export function judgeReceives(
  prediction: Prediction,
  { receives }: Observation,
  relocateKey: (key: number) => number,
): Disagreement | undefined {
  for (let position = 0; position < prediction.receives.length; position++) {
    const expected = prediction.receives[position] as ExpectedReceive;
    const completion = receives[position];
    const { step, status } = expected;
    if (completion?.status !== status)
      return { kind: 'receive', step, expected: status, observed: completion?.status ?? SILENCE };
    const fault = status === 'success' && receiveFault(expected, completion, relocateKey);
    if (fault)
      return {
        kind: 'receive',
        step,
        expected: `the right ${fault[0]}`,
        observed: 'another',
        detail: `${fault[2]}, not ${fault[1]}`,
      };
  }
  if (receives[prediction.receives.length]?.status !== 'success') return undefined;
  return { kind: 'receive', step: prediction.steps.length - 1, expected: SILENCE, observed: 'success' };
}

export function describeMemory(
  step: number,
  offset: number,
  expected: Uint8Array,
  actual: Uint8Array,
  pristine: Uint8Array,
): Disagreement {
  const address = ARENA_START + offset;
  const region = testbedKeys.find(
    (key) => key.kind === 'region' && address >= key.address && address < key.address + key.length,
  );
  const place = region ? `byte ${address - region.address} of ${region.name}` : 'a guard byte';
  const shouldMove = expected[offset] !== pristine[offset];
  return {
    kind: 'memory',
    step,
    expected: shouldMove ? 'bytes moved' : 'bytes untouched',
    observed: shouldMove ? 'other bytes' : 'bytes changed',
    detail: `${place}, at ${hex(address)}, is ${hex(actual[offset] ?? 0)} and should be ${hex(expected[offset] ?? 0)}`,
  };
}

export function judgeFrames(
  step: number,
  expected: readonly ExpectedFrame[],
  frames: readonly Uint8Array[],
): Disagreement | undefined {
  const disagreement = (what: string, detail: string): Disagreement => ({
    kind: 'frame',
    step,
    expected: `the right ${what}`,
    observed: 'another',
    detail,
  });
  if (frames.length !== expected.length)
    return disagreement('number of frames', `${frames.length}, not ${expected.length}`);
  for (const [position, { bytes, rewritten }] of expected.entries()) {
    const frame = frames[position] as Uint8Array;
    if (frame.length !== bytes.length)
      return disagreement('length', `frame ${position} has ${frame.length} bytes, not ${bytes.length}`);
    for (let at = rewritten; at < frame.length; at++) {
      if (frame[at] !== bytes[at]) return disagreement('content', `byte ${at} of frame ${position} differs`);
    }
  }
  return undefined;
}
