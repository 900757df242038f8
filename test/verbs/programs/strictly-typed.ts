// It is only compiled, with `strict` and `exactOptionalPropertyTypes`.
import { Batch, type Endpoint, type MemoryWindow, wqe } from 'wqekit';
import type { WqeRequest } from 'wqekit/arbitraries';

export function buildAll({ qp, mr, remote, route }: Endpoint, window: MemoryWindow): void {
  const qpn = qp.number;
  const atomic = { qpn, route, remote: remote.range(8, 8), result: mr.range(0, 8), size: 8 } as const;
  wqe.send({ qpn, route, invalidateRkey: window });
  wqe.write({ qpn, route, remote: { address: 0n, rkey: window } });
  wqe.read({ qpn, route, remote, data: [{ address: 0n, length: 1, lkey: mr }] });
  wqe.fetchAdd({ ...atomic, add: -1 });
  wqe.compareSwap({ ...atomic, compare: 0, swap: 1 });
  wqe.maskedFetchAdd({ ...atomic, add: 1 });
  wqe.maskedCompareSwap({ ...atomic, compare: 0, swap: 1, compareMask: 1, swapMask: 1 });
  wqe.tso({ qpn, route, header: new Uint8Array(54), mss: 1000, data: [mr] });
  wqe.multiPacket({ qpn, route, packets: [mr] });
  wqe.nop({ qpn, route });
  wqe.localInvalidate({ qpn, route, key: window });
  wqe.memcpy({ qpn, route, source: mr, destination: mr, status: mr, length: 1 });
  qp.post([{ op: 'read', route, remote, data: [mr] }]);
  qp.postSend([mr], { route });
  qp.postRecv(wqe.receive({ data: [mr] }));
  new Batch().route(route).send().invalidate(window);
  // @ts-expect-error: a route that is written out is still checked here
  wqe.read({ qpn, route: { transport: 'uc' }, remote, data: [] });
}

export const numberOfKey = ({ op, options }: WqeRequest): number => (op === 'write' ? options.remote.rkey : 0);
