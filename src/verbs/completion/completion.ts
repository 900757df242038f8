import type { CompletionStatus } from '../../format/statuses.js';

// enum ibv_wc_opcode. On mlx5, driver1 is a key's configuration, driver2 a raw WQE and driver3 a memcpy.
const OPCODES = {
  0: 'send',
  1: 'rdma_write',
  2: 'rdma_read',
  3: 'comp_swap',
  4: 'fetch_add',
  5: 'bind_mw',
  6: 'local_inv',
  7: 'tso',
  128: 'recv',
  129: 'recv_rdma_with_imm',
  135: 'driver1',
  136: 'driver2',
  137: 'driver3',
} as const;

export type CompletionOpcode = (typeof OPCODES)[keyof typeof OPCODES] | `unknown_${number}`;

export function opcodeName(code: number): CompletionOpcode {
  return OPCODES[code as keyof typeof OPCODES] ?? `unknown_${code}`;
}

export interface Completion {
  /** The id that the request was posted with, or 0. */
  readonly id: number;
  readonly status: CompletionStatus;
  readonly statusCode: number;
  readonly queue: 'send' | 'receive';
  readonly qpn: number;
  /** A failed completion has none. A raw WQE completes as `driver2`, but on a direct queue as what it did. */
  readonly opcode?: CompletionOpcode;
  /** Bytes received or read. On UD it includes the 40 bytes kept for the global route header. */
  readonly byteLength: number;
  readonly vendorError: number;
  readonly imm?: number;
  readonly invalidatedRkey?: number;
  /** Who sent a datagram. */
  readonly sourceQpn?: number;
  /** On EFA, the number of the address handle for the sender, or 0xffff if there is none. */
  readonly sourceLid?: number;
  /** On an EFA queue created with `sourceGid`, the sender of a send, if there is no address handle for it. */
  readonly sourceGid?: string;
  /** Whether the first 40 bytes of a UD receive hold a global route header. */
  readonly grh?: boolean;
  /** On a queue created with `timestamps`, the device's clock. `clockKhz` is its rate. A failed completion has none. */
  readonly timestamp?: bigint;
  /** On mlx5, a failed send's WQE as it lay in the ring. */
  readonly wqe?: Uint8Array;
  /** Why a direct queue failed a CQE that the card did not mark as an error. */
  readonly reason?: string;
}

export type CompletionDraft = { -readonly [Key in keyof Completion]: Completion[Key] };
