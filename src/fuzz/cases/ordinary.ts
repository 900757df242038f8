// Which WQEs can also be posted as ordinary requests, for libmlx5 to build.
import { Opcode } from '../../format/opcodes.js';
import { Fields, Kind, named } from './fields.js';
import type { StagedWqe } from './staged-wqe.js';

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
export function isOrdinary(staged: StagedWqe): boolean {
  if (!ORDINARY_OPCODES.includes(staged.get(Fields.opcode))) return false;
  const fence = staged.get(Fields.fm);
  if (fence !== 0 && fence !== FENCED) return false;
  const isCompact = (staged.find(Kind.av) || staged.find(Kind.dcAv)) !== 0 && staged.find(Kind.avExtension) === 0;
  if (isCompact || staged.find(Kind.eth) !== 0) return false;
  const inline = staged.find(Kind.inline);
  return inline === 0 || (inline === staged.offsetAt(staged.count - 1) && staged.find(Kind.data) === 0);
}
