import { ALWAYS_SIGNALED } from '../../format/control.js';
import { Opcode } from '../../format/opcodes.js';
import { layoutOf } from '../../format/segments/index.js';
import type { OrdinaryRequest, RequestRoute } from '../../verbs/index.js';
import type { Sge } from '../../wqe/index.js';
import { Fields, Kind } from '../cases/fields.js';
import type { StagedWqe } from '../cases/staged-wqe.js';
import { forEachPointer } from '../cases/staged-wqe.js';

const INLINE_HEADER_BYTES = layoutOf('inline').size;
const RADDR_BYTES = layoutOf('raddr').size;
const OPERAND_BYTES = 8;

function inlineIn(staged: StagedWqe): Uint8Array | undefined {
  const at = staged.find(Kind.inline);
  return at === 0
    ? undefined
    : staged.bytes.slice(at + INLINE_HEADER_BYTES, at + INLINE_HEADER_BYTES + staged.get(Fields.inlineCount, at));
}

/** The request for which libmlx5 should build this WQE, which has passed `isOrdinary`. */
export function ordinaryRequest(staged: StagedWqe, id: number, route: RequestRoute | undefined): OrdinaryRequest {
  const opcode = staged.get(Fields.opcode);
  const signaled = staged.get(Fields.ce) >= ALWAYS_SIGNALED;
  const fence = staged.get(Fields.fm) !== 0;
  const solicited = staged.get(Fields.se) !== 0;
  const imm = opcode === Opcode.SEND_IMM || opcode === Opcode.RDMA_WRITE_IMM ? staged.get(Fields.imm) : undefined;
  const inline = inlineIn(staged);
  const pointers: Sge[] = [];
  forEachPointer(staged, (lkey, address, length) => pointers.push({ address, length, lkey }));
  const data = inline ? undefined : pointers;
  const at = staged.find(Kind.raddr);
  if (at === 0) return { op: 'send', id, signaled, fence, route, solicited, imm, inline, data };

  const remote = { address: staged.getAddress(Fields.remoteAddress, at), rkey: staged.get(Fields.rkey, at) };
  if (opcode === Opcode.RDMA_READ) return { op: 'read', id, signaled, fence, route, remote, data: pointers };
  if (opcode !== Opcode.ATOMIC_CS && opcode !== Opcode.ATOMIC_FA)
    return { op: 'write', id, signaled, fence, route, remote, imm, inline, data };
  const result = pointers[0] as Sge;
  const value = staged.view.getBigUint64(at + RADDR_BYTES);
  if (opcode === Opcode.ATOMIC_FA) return { op: 'fetchAdd', id, signaled, fence, route, remote, result, add: value };
  const compare = staged.view.getBigUint64(at + RADDR_BYTES + OPERAND_BYTES);
  return { op: 'compareSwap', id, signaled, fence, route, remote, result, swap: value, compare };
}
