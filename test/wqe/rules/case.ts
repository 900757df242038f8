/** What the rule cases are made of: a small world of keys, and sound WQEs to spoil. */
import {
  type ExpectedStatus,
  type Finding,
  type KeyInfo,
  type ValidationContext,
  validate,
  validateSequence,
  type Wqe,
  wqe,
} from '../../../src/wqe/index.js';

export interface Outcome {
  findings: Finding[];
  expected?: { status: ExpectedStatus };
}

export interface RuleCase {
  rule: string;
  /** Where the finding must point, as `path@offset`. */
  at: string;
  status?: ExpectedStatus;
  /** Gives this finding and no other. */
  trips: () => Outcome;
  /** Differs as little as it can, and gives no finding at all. */
  nearMiss: () => Outcome;
}

/** A case from a function of one value: the first trips the rule, and the second just does not. */
export function rule<Value>(
  name: string,
  at: string,
  status: ExpectedStatus | undefined,
  outcome: (value: Value) => Outcome,
  tripping: Value,
  passing: Value,
): RuleCase {
  return { rule: name, at, status, trips: () => outcome(tripping), nearMiss: () => outcome(passing) };
}

export const qpn = 0x1a4;
export const BASE = 0x7f00_1234_0000n;
export const PEER_BASE = 0x7f55_0000_0000n;
export const buffer = { address: BASE, length: 64, lkey: 0x1234 };
export const result = { ...buffer, length: 8 };
export const remote = { address: PEER_BASE, rkey: 0x5678 };
export const localKey: KeyInfo = {
  key: buffer.lkey,
  address: BASE,
  length: 4096,
  access: ['localWrite'],
  pd: 1,
  kind: 'region',
};
export const peerKey: KeyInfo = { key: remote.rkey, address: PEER_BASE, length: 4096, pd: 2, kind: 'region' };
export const windowKey: KeyInfo = { key: 0xab00, free: true, pd: 1, maxEntries: 4, kind: 'window' };

export const ud = { transport: 'ud', remoteQpn: 0x77, qkey: 0x1111, av: { dlid: 3 } } as const;
export const dci = { transport: 'dci', dctn: 0x77, dcKey: 0xfeedn, av: { dlid: 3 } } as const;

export const send = wqe.send({ qpn, signaled: true, data: [buffer] });
export const write = wqe.write({ qpn, signaled: true, remote, data: [buffer] });
export const read = wqe.read({ qpn, signaled: true, remote, data: [buffer] });
export const fetchAdd = wqe.fetchAdd({ qpn, signaled: true, remote, add: 1, result });
export const bind = wqe.bindWindow({
  qpn,
  type: 2,
  rkey: 0xab00,
  newRkey: 0xab01,
  memory: buffer,
  access: ['remoteRead'],
});
export const copy = wqe.memcpy({
  qpn,
  source: buffer,
  destination: { address: BASE + 1024n, lkey: buffer.lkey },
  length: 64,
  status: { address: BASE + 2048n, lkey: buffer.lkey },
});

export const zeros = (length: number) => new Uint8Array(length);
export const times = <Item>(count: number, item: Item): Item[] => Array(count).fill(item);

/** Validates the WQE with one field set to the value. */
export function setting(base: Wqe, path: string, context?: ValidationContext) {
  return (value: number | bigint) => validate(base.with({ [path]: value }), context);
}

/** The outcome of the last WQE, once all before it have passed. */
export function lastOf(wqes: Wqe[], context?: ValidationContext): Outcome {
  const outcomes = validateSequence(wqes, context);
  return { ...outcomes.at(-1), findings: outcomes.flatMap(({ findings }) => findings) };
}
