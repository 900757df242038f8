import type { OrdinaryRequest, RequestRoute } from '../../verbs/index.js';
import { Opcode } from '../../wqe/format/opcodes.js';
import { layoutOf } from '../../wqe/format/segments.js';
import type { Sge } from '../../wqe/index.js';
import { ALWAYS_SIGNALED, Fields, Kind } from '../cases/fields.js';
import type { Slate } from '../cases/slate.js';

const INLINE_HEADER_BYTES = layoutOf('inline').size;
const RADDR_BYTES = layoutOf('raddr').size;
const OPERAND_BYTES = 8;

function pointersIn(slate: Slate): Sge[] {
  const data: Sge[] = [];
  for (let position = 1; position < slate.count; position++) {
    if (slate.kindAt(position) !== Kind.data) continue;
    const at = slate.offsetAt(position);
    data.push({
      address: slate.getAddress(Fields.address, at),
      length: slate.get(Fields.byteCount, at),
      lkey: slate.get(Fields.lkey, at),
    });
  }
  return data;
}

function inlineIn(slate: Slate): Uint8Array | undefined {
  const at = slate.find(Kind.inline);
  return at === 0
    ? undefined
    : slate.bytes.slice(at + INLINE_HEADER_BYTES, at + INLINE_HEADER_BYTES + slate.get(Fields.inlineCount, at));
}

/** The request for which libmlx5 should build this WQE, which has passed `isOrdinary`. */
export function ordinaryRequest(slate: Slate, id: number, route: RequestRoute | undefined): OrdinaryRequest {
  const opcode = slate.get(Fields.opcode);
  const signaled = slate.get(Fields.ce) >= ALWAYS_SIGNALED;
  const fence = slate.get(Fields.fm) !== 0;
  const solicited = slate.get(Fields.se) !== 0;
  const imm = opcode === Opcode.SEND_IMM || opcode === Opcode.RDMA_WRITE_IMM ? slate.get(Fields.imm) : undefined;
  const inline = inlineIn(slate);
  const pointers = pointersIn(slate);
  const data = inline ? undefined : pointers;
  const at = slate.find(Kind.raddr);
  if (at === 0) return { op: 'send', id, signaled, fence, route, solicited, imm, inline, data };

  const remote = { address: slate.getAddress(Fields.remoteAddress, at), rkey: slate.get(Fields.rkey, at) };
  if (opcode === Opcode.RDMA_READ) return { op: 'read', id, signaled, fence, route, remote, data: pointers };
  if (opcode !== Opcode.ATOMIC_CS && opcode !== Opcode.ATOMIC_FA)
    return { op: 'write', id, signaled, fence, route, remote, imm, inline, data };
  const result = pointers[0] as Sge;
  const value = slate.view.getBigUint64(at + RADDR_BYTES);
  if (opcode === Opcode.ATOMIC_FA) return { op: 'fetchAdd', id, signaled, fence, route, remote, result, add: value };
  const compare = slate.view.getBigUint64(at + RADDR_BYTES + OPERAND_BYTES);
  return { op: 'compareSwap', id, signaled, fence, route, remote, result, swap: value, compare };
}
