/** What every builder does first and last. The sandbox writes the bytes; this side checks that each value fits. */

import { integer, lookUp } from '../../base/values.js';
import { ALWAYS_SIGNALED } from '../../format/control.js';
import { MAX_WQE_BYTES } from '../../format/field.js';
import type { Transport } from '../../format/opcodes.js';
import { layoutOf } from '../../format/segments/index.js';
import { beginDraft, type Draft, draftWords } from '../../sandbox/draft.js';
import { Wqe } from '../wqe.js';
import { limitOf, namesOf } from './limits.js';

export interface ControlOptions {
  readonly qpn: number;
  /** The producer counter's low 16 bits. Posting fills it in. Default 0. */
  readonly index?: number;
  /** Ask for a completion on success too. */
  readonly signaled?: boolean;
  /** Any of the four completion modes, in place of `signaled`. */
  readonly completion?: 'onError' | 'onFirstError' | 'always' | 'alwaysWithEvent';
  /** `true` is `fenceAndSmall`, as `IBV_SEND_FENCE` gives. */
  readonly fence?: boolean | 'none' | 'small' | 'fence' | 'strong' | 'fenceAndSmall';
  readonly solicited?: boolean;
  /** Sign the WQE, for a queue with signatures on. The signature covers `index`. */
  readonly signature?: boolean;
}

const CTRL_BYTES = layoutOf('ctrl').size;
const MAX_QPN = limitOf('ctrl', 'qpn');
const MAX_INDEX = limitOf('ctrl', 'index');
const fences = namesOf('ctrl', 'fm');
const completions = namesOf('ctrl', 'ce');

export function beginWqe(): Draft {
  return beginDraft(CTRL_BYTES);
}

function fenceMode(fence: ControlOptions['fence']): number {
  if (!fence) return 0;
  return lookUp('fence', fence === true ? 'fenceAndSmall' : fence, fences);
}

function completionMode(options: ControlOptions): number {
  // Ignored, this spelling would leave its writer waiting for a completion that never comes.
  if ('signalled' in options) throw new TypeError('the option is spelt signaled, as in IBV_SEND_SIGNALED');
  const { signaled, completion } = options;
  if (completion === undefined) return signaled ? ALWAYS_SIGNALED : 0;
  if (signaled !== undefined) throw new TypeError('give signaled or completion, not both');
  return lookUp('completion', completion, completions);
}

export function finishWqe(
  draft: Draft,
  options: ControlOptions,
  transport: Transport,
  opcode: number,
  opmod = 0,
  imm = 0,
  streamId = 0,
): Wqe {
  const size = draft.finishWqe(
    opcode,
    opmod,
    integer('index', options.index ?? 0, 0, MAX_INDEX),
    integer('qpn', options.qpn, 0, MAX_QPN),
    streamId,
    fenceMode(options.fence),
    completionMode(options),
    options.solicited ? 1 : 0,
    imm,
  );
  if (size > MAX_WQE_BYTES) throw new RangeError(`the WQE would take ${size} bytes, and ds allows ${MAX_WQE_BYTES}`);
  if (options.signature) draft.signWqe();
  return Wqe.copyFrom(draftWords(), 0, size, transport);
}
