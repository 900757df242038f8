import { Opcode } from '../../wqe/format/opcodes.js';
import { Fields, Kind, named } from './fields.js';
import type { Slate } from './slate.js';

/** What the fuzzer's queue pairs are created for. A slot of this size holds either on every transport. */
export const MAX_SGE = 8;
export const MAX_INLINE = 380;
export const SLOT_BYTES = 448;

const { SEND, SEND_IMM, RDMA_WRITE, RDMA_WRITE_IMM, RDMA_READ, ATOMIC_CS, ATOMIC_FA } = Opcode;
const ORDINARY_OPCODES: readonly number[] = [
  SEND,
  SEND_IMM,
  RDMA_WRITE,
  RDMA_WRITE_IMM,
  RDMA_READ,
  ATOMIC_CS,
  ATOMIC_FA,
];
const FENCED = named('ctrl', 'fm', 'fenceAndSmall');

/** Whether libmlx5, asked for the same request, would build a WQE of the same shape as this valid one. */
export function isOrdinary(slate: Slate): boolean {
  if (!ORDINARY_OPCODES.includes(slate.get(Fields.opcode))) return false;
  const fence = slate.get(Fields.fm);
  if (fence !== 0 && fence !== FENCED) return false;
  const isCompact = (slate.find(Kind.av) || slate.find(Kind.dcAv)) !== 0 && slate.find(Kind.avExtension) === 0;
  if (isCompact || slate.find(Kind.eth) !== 0) return false;
  const inline = slate.find(Kind.inline);
  return inline === 0 || (inline === slate.offsetAt(slate.count - 1) && slate.find(Kind.data) === 0);
}
