// Generates entries of receive queues and of shared receive queues.
import { OCTOWORD_BYTES } from '../../format/field.js';
import { type Sge, wqe } from '../../wqe/index.js';
import { pieces } from './buffers.js';
import type { Generate } from './choices.js';
import type { Limits } from './constraints.js';
import { bits } from './edges.js';
import type { Plain } from './send.js';

export interface ReceiveRequest {
  readonly op: 'receive';
  readonly options: Plain<Parameters<typeof wqe.receive>[0]>;
  readonly bytes: Uint8Array;
}

const STRIDES = [16, 32, 64, 128, 256, 512];
const MAX_OCTOWORDS = 512 / OCTOWORD_BYTES;

/** A bound entry has the smallest stride and no link, which is what `postRecv` takes. */
export function receiveRequests(limits: Limits): Generate<ReceiveRequest> {
  const { binding, emptyBuffers: allowsEmpty = true, maxLength } = limits;
  return (choices) => {
    const isShared = !binding && choices.chance('shared', 0.3);
    const room = MAX_OCTOWORDS - Number(isShared);
    const rules = { room, maxLength, minPieces: 0, allowsInline: false, allowsEmpty, area: binding?.destination };
    const data = pieces(choices, limits, rules) as Sge[];
    const needed = (Math.max(data.length, 1) + Number(isShared)) * OCTOWORD_BYTES;
    const strides = STRIDES.filter((stride) => stride >= needed);
    const stride = binding ? undefined : choices.pick('stride', strides);
    const options = { data, ...(stride && { stride }), ...(isShared && { next: bits(choices, 'next', 16) }) };
    return { op: 'receive', options, bytes: wqe.receive(options) };
  };
}
