// Reads the CompletionRecord of native/addon/records.h.
import { sandbox } from '../../sandbox/sandbox.js';
import { type Completion, opcodeName, statusName } from './completion.js';

const Offset = {
  id: 0,
  status: 8,
  opcode: 12,
  vendorError: 16,
  byteLength: 20,
  immediate: 24,
  qpn: 28,
  sourceQp: 32,
  sourceLid: 36,
  flags: 40,
  isReceive: 44,
  wqeLength: 52,
  wqe: 80,
} as const;

export const PROVIDER_DATA_OFFSET = 56;
const RECORD_BYTES = Offset.wqe + 1024;

// enum ibv_wc_flags
const WITH_GRH = 1;
const WITH_IMM = 2;
const WITH_INVALIDATE = 8;

let address: number | undefined;

/** Where this thread's polls put their result. */
export function completionRecordAddress(): number {
  address ??= sandbox().allocate(RECORD_BYTES);
  return address;
}

export function readCompletion(at: number, withWqe = true): Completion {
  const { view, bytes } = sandbox();
  const field = (offset: number): number => view.getUint32(at + offset, true);
  const statusCode = field(Offset.status);
  const completion: { -readonly [Key in keyof Completion]: Completion[Key] } = {
    id: view.getFloat64(at + Offset.id, true),
    status: statusName(statusCode),
    statusCode,
    queue: field(Offset.isReceive) ? 'receive' : 'send',
    qpn: field(Offset.qpn),
    byteLength: field(Offset.byteLength),
    vendorError: field(Offset.vendorError),
  };
  if (completion.status !== 'success') {
    const wqeLength = field(Offset.wqeLength);
    if (withWqe && wqeLength > 0) completion.wqe = bytes.slice(at + Offset.wqe, at + Offset.wqe + wqeLength);
    return completion;
  }
  completion.opcode = opcodeName(field(Offset.opcode));
  if (completion.queue === 'send') return completion;

  const flags = field(Offset.flags);
  completion.sourceQpn = field(Offset.sourceQp);
  completion.sourceLid = field(Offset.sourceLid);
  completion.grh = (flags & WITH_GRH) !== 0;
  if (flags & WITH_IMM) completion.imm = field(Offset.immediate);
  if (flags & WITH_INVALIDATE) completion.invalidatedRkey = field(Offset.immediate);
  return completion;
}
