/** The operations that an ordinary request can ask of a queue pair. The addon's table is generated from this one. */

/** `xrc` and `dci` only send; `xrc-target` and `dct` only receive, through a shared receive queue. */
export const queueTransports = ['rc', 'uc', 'ud', 'xrc', 'xrc-target', 'dci', 'dct', 'eth', 'srd'] as const;
export type QueueTransport = (typeof queueTransports)[number];

export interface OperationInfo {
  /** The transports that have it by default. */
  readonly usualOn?: readonly QueueTransport[];
  /** Those on which it must be asked for, because it makes every WQE larger or needs a capability. */
  readonly optionalOn?: readonly QueueTransport[];
  /** Its name after `IBV_WR_` and `IBV_QP_EX_WITH_`. */
  readonly verb?: string;
  /** For one that only mlx5 has: the `MLX5DV_QP_EX_WITH_` flags that enable it. */
  readonly mlx5Flags?: readonly string[];
  /** Its name after `IBV_WC_`. */
  readonly completion: string;
  /** On mlx5 it is a UMR, which the next request must wait for. */
  readonly changesKey?: boolean;
  readonly isAtomic?: boolean;
}

export const RELIABLE = ['rc', 'xrc', 'dci'] as const;
const CONNECTED = [...RELIABLE, 'uc'] as const;
const WRITE = { usualOn: CONNECTED, optionalOn: ['srd'], completion: 'RDMA_WRITE' } as const;
// libmlx5 makes room for a key's layout only when it is asked for the older list and interleaved calls too.
const KEY_LAYOUT = {
  optionalOn: ['rc'],
  mlx5Flags: ['MKEY_CONFIGURE', 'MR_LIST', 'MR_INTERLEAVED'],
  completion: 'DRIVER1',
  changesKey: true,
} as const;

const table = {
  send: { usualOn: [...CONNECTED, 'ud', 'srd', 'eth'], verb: 'SEND', completion: 'SEND' },
  sendImm: { usualOn: [...CONNECTED, 'ud', 'srd'], verb: 'SEND_WITH_IMM', completion: 'SEND' },
  sendInvalidate: { usualOn: CONNECTED, verb: 'SEND_WITH_INV', completion: 'SEND' },
  write: { ...WRITE, verb: 'RDMA_WRITE' },
  writeImm: { ...WRITE, verb: 'RDMA_WRITE_WITH_IMM' },
  read: { usualOn: RELIABLE, optionalOn: ['srd'], verb: 'RDMA_READ', completion: 'RDMA_READ' },
  compareSwap: { usualOn: RELIABLE, verb: 'ATOMIC_CMP_AND_SWP', completion: 'COMP_SWAP', isAtomic: true },
  fetchAdd: { usualOn: RELIABLE, verb: 'ATOMIC_FETCH_AND_ADD', completion: 'FETCH_ADD', isAtomic: true },
  bindWindow: { optionalOn: CONNECTED, verb: 'BIND_MW', completion: 'BIND_MW', changesKey: true },
  localInvalidate: { optionalOn: CONNECTED, verb: 'LOCAL_INV', completion: 'LOCAL_INV', changesKey: true },
  tso: { optionalOn: ['eth'], verb: 'TSO', completion: 'TSO' },
  memcpy: { optionalOn: ['rc', 'dci'], mlx5Flags: ['MEMCPY'], completion: 'DRIVER3' },
  keyList: KEY_LAYOUT,
  keyInterleaved: KEY_LAYOUT,
} as const;

export type Operation = keyof typeof table;

export const operations: Readonly<Record<Operation, OperationInfo>> = table;
export const operationNames = Object.keys(table) as Operation[];

export function usualOperationsOn(transport: QueueTransport): Operation[] {
  return operationNames.filter((name) => operations[name].usualOn?.includes(transport));
}

export function operationsOn(transport: QueueTransport): Operation[] {
  const optional = operationNames.filter((name) => operations[name].optionalOn?.includes(transport));
  return [...usualOperationsOn(transport), ...optional];
}
