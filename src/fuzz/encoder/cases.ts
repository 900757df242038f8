// The requests that an encoder is given, each with the bytes that wqekit builds for it.
import { fuzzTransports } from '../cases/case.js';
import { MAX_INLINE, MAX_SGE, SLOT_BYTES } from '../cases/ordinary.js';
import { bytesOfWqe } from '../cases/staged-wqe.js';
import { CLIENT_QPN, Keys, routeOf, type TestbedKey } from '../cases/testbed.js';
import type { Generate } from '../requests/choices.js';
import { type Area, type Binding, limitsOf, listOf, type RequestLimits } from '../requests/constraints.js';
import type { Op } from '../requests/forms.js';
import { type ReceiveRequest, receiveRequests } from '../requests/receive.js';
import { candidatesFor, type Selection, sendRequests, type WqeRequest } from '../requests/send.js';

type Without<Union, Key extends string> = Union extends unknown ? Omit<Union, Key> : never;

/** What an encoder is asked for: `options` are those of `wqe[op]`. */
export type EncoderRequest = Without<WqeRequest, 'wqe'> | Without<ReceiveRequest, 'bytes'>;

export interface CaseSelection extends Pick<Selection, 'transport'>, RequestLimits {
  /** Builders by their names in `wqe`. The default is all but `receive`. */
  readonly op?: EncoderRequest['op'] | readonly EncoderRequest['op'][] | undefined;
}

export interface EncoderCase {
  readonly request: EncoderRequest;
  readonly expected: Uint8Array;
  /** It names the testbed's queue pair and memory, so the software NIC can run it. */
  readonly isRunnable: boolean;
}

function sendCase({ op, transport, options, wqe }: WqeRequest, isRunnable: boolean): EncoderCase {
  return { request: { op, transport, options } as EncoderRequest, expected: bytesOfWqe(wqe), isRunnable };
}

const sendOps = ({ op }: CaseSelection): Op[] | undefined =>
  op === undefined ? undefined : listOf(op).filter((name) => name !== 'receive');

export function encoderCases(selection: CaseSelection): Generate<EncoderCase> {
  const limits = limitsOf({ ...selection, emptyBuffers: selection.emptyBuffers ?? true });
  const op = sendOps(selection);
  const hasReceives = listOf(selection.op).includes('receive');
  const send =
    hasReceives && op?.length === 0 ? undefined : sendRequests({ transport: selection.transport, op }, limits);
  const receive = receiveRequests(limits);
  return (choices) => {
    if (send && !(hasReceives && choices.chance('receive', 0.25))) return sendCase(send(choices), false);
    const { options, bytes } = receive(choices);
    return { request: { op: 'receive', options }, expected: bytes, isRunnable: false };
  };
}

const areaOf = ({ address, length, key }: TestbedKey): Area => ({ address: BigInt(address), length, key });
const runnableTransports = fuzzTransports.filter((name) => name !== 'eth');

function testbedBinding(transport: (typeof runnableTransports)[number]): Binding {
  return {
    qpn: CLIENT_QPN,
    route: routeOf(transport),
    source: areaOf(Keys.source),
    destination: areaOf(Keys.sink),
    remote: areaOf(Keys.remote),
    maxBuffers: MAX_SGE,
    maxInline: MAX_INLINE,
    maxWqeBytes: SLOT_BYTES,
    maxSend: Keys.remote.length,
  };
}

/** Those of the selected requests that can be run on the testbed. */
export function runnableCases(selection: CaseSelection): Generate<EncoderCase> {
  const wanted = sendOps(selection);
  const generators = runnableTransports.flatMap((transport) => {
    const limits = limitsOf({ ...selection, emptyBuffers: selection.emptyBuffers ?? true }, testbedBinding(transport));
    const op = candidatesFor({ transport: selection.transport }, limits)
      .map(({ form }) => form.op)
      .filter((name) => wanted?.includes(name) ?? true);
    return op.length > 0 ? [sendRequests({ transport, op }, limits)] : [];
  });
  if (generators.length === 0)
    throw new RangeError(`only sends, writes, reads, atomics and NOPs on ${runnableTransports.join(', ')} can be run`);
  return (choices) => sendCase(choices.pick('binding', generators)(choices), true);
}
