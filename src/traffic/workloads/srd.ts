// SRD delivers in any order, so a message may land in any receive of its burst.
import type { Completion } from '../../verbs/index.js';
import * as transfer from './transfer.js';
import type { Message, ResponderPart, Side, Workload } from './workload.js';

interface Arrival {
  /** Whether the message goes into the receive's buffer. A write only uses the receive up. */
  readonly fillsReceive: boolean;
  /** Whether a completion, whose id is the slot of its receive, is that of `message`. */
  isOf(completion: Completion, message: Message): boolean;
}

/** Each message must match one completion of the burst, and no completion may serve twice. */
function anyOrderReceiver(side: Side, { fillsReceive, isOf }: Arrival): ResponderPart {
  const { endpoint, size, timeout } = side;
  const unmatched = new Map<number, Message>();
  let awaited = 0;

  function match(completion: Completion): void {
    if (completion.byteLength !== size) return;
    for (const message of unmatched.values()) {
      if (isOf(completion, message)) return void unmatched.delete(message.round);
    }
  }

  return {
    prepare(message) {
      side.spoil(message);
      endpoint.postRecv(fillsReceive ? [side.range(message.slot)] : [], { id: message.slot });
      unmatched.set(message.round, message);
      awaited++;
    },
    async verify({ round }) {
      for (; awaited > 0; awaited--) match(await endpoint.cq.next({ timeout }));
      return !unmatched.delete(round);
    },
  };
}

function sendOf(ordered: Workload, immediateOf: (message: Message) => number | undefined): Workload {
  return {
    ...ordered,
    responder: (side) =>
      anyOrderReceiver(side, {
        fillsReceive: true,
        isOf: ({ id, opcode, imm }, message) =>
          opcode === 'recv' && imm === immediateOf(message) && side.holds({ ...message, slot: id }),
      }),
  };
}

const writeImm: Workload = {
  ...transfer.writeImm,
  responder: (side) =>
    anyOrderReceiver(side, {
      fillsReceive: false,
      isOf: ({ opcode, imm }, message) =>
        opcode === 'recv_rdma_with_imm' && imm === transfer.immediateOf(message) && side.holds(message),
    }),
};

/** The operations that differ on SRD. */
export const SRD_WORKLOADS: Readonly<Record<string, Workload>> = {
  send: sendOf(transfer.send, () => undefined),
  'send-imm': sendOf(transfer.sendImm, transfer.immediateOf),
  'write-imm': writeImm,
  // libefa completes a read as a send.
  read: { ...transfer.read, opcode: 'send' },
};
