// Builds, with our own encoder, the WQE that libmlx5 would build for an ordinary request.
import type { ConnectedRoute, ReliableRoute } from '../../wqe/build/route.js';
import { type Route, type Sge, type Wqe, wqe } from '../../wqe/index.js';
import type { ProtectionDomain } from '../memory/protection-domain.js';
import type { MemoryRange, MemoryRegion } from '../memory/region.js';
import type { QueuePairBase } from '../queue-pair/base.js';
import { requestRecord } from './check.js';
import type { OrdinaryRequest, RequestRoute } from './types.js';

// What the strictest cards want of each frame inside the WQE.
const INLINE_HEADER_BYTES = 18;
const STATUS_BYTES = 64;

const statusRegions = new WeakMap<ProtectionDomain, MemoryRegion>();

/** The aligned buffer that a memcpy gives the card for its own use. */
function memcpyStatus(pd: ProtectionDomain): MemoryRange {
  const region = statusRegions.get(pd) ?? pd.allocMr(2 * STATUS_BYTES, { access: ['localWrite'] });
  statusRegions.set(pd, region);
  return region.range(Number(-region.address & BigInt(STATUS_BYTES - 1)), STATUS_BYTES);
}

function wqeRoute({ transport }: QueuePairBase, route: RequestRoute = {}): Route | undefined {
  return transport === 'rc' ? undefined : ({ ...route, transport, av: route.ah?.vector } as Route);
}

/** Moves the first bytes of a frame out of its buffers, into the header that the Ethernet segment carries. */
function splitFrame(pd: ProtectionDomain, data: readonly Sge[]): { header: Uint8Array; data: Sge[] } {
  const header: number[] = [];
  const rest = data.map((buffer) => {
    const length = Math.min(buffer.length, INLINE_HEADER_BYTES - header.length);
    const bytes = length > 0 ? pd.hostBytes({ address: buffer.address, lkey: buffer.lkey, length }) : [];
    if (!bytes) throw new RangeError("a frame's header must lie in a region of host memory, to be copied from there");
    header.push(...bytes);
    return { address: BigInt(buffer.address) + BigInt(length), length: buffer.length - length, lkey: buffer.lkey };
  });
  return { header: Uint8Array.from(header), data: rest };
}

/** Encoding a `bindWindow` moves the window on to its next key, as posting it does. */
export function encodeRequest(qp: QueuePairBase, request: OrdinaryRequest, followsUmr = false): Wqe {
  // Only for its checks, so that both ways of posting refuse the same things.
  requestRecord(request, qp.transport, false);
  const fence = request.fence || (followsUmr && ('small' as const));
  const control = { qpn: qp.number, signaled: qp.settings.signalAll || request.signaled, fence };
  const local = { ...control, transport: qp.wqeTransport };
  const route = (given?: RequestRoute) => wqeRoute(qp, given) as ReliableRoute | undefined;
  const checksum = 'checksum' in request && request.checksum ? (['l3', 'l4'] as const) : undefined;
  switch (request.op) {
    case 'send': {
      if (qp.transport !== 'eth') return wqe.send({ ...request, ...control, route: wqeRoute(qp, request.route) });
      const { inline } = request;
      const { header, ...payload } = inline
        ? { header: inline.subarray(0, INLINE_HEADER_BYTES), inline: inline.subarray(INLINE_HEADER_BYTES) }
        : splitFrame(qp.pd, request.data ?? []);
      return wqe.send({ ...control, ...payload, route: { transport: 'eth', header, checksum } });
    }
    case 'write':
      return wqe.write({ ...request, ...control, route: wqeRoute(qp, request.route) as ConnectedRoute | undefined });
    case 'read':
      return wqe.read({ ...request, ...control, route: route(request.route) });
    case 'compareSwap':
      return wqe.compareSwap({ ...request, ...control, route: route(request.route) });
    case 'fetchAdd':
      return wqe.fetchAdd({ ...request, ...control, route: route(request.route) });
    case 'tso':
      return wqe.tso({ ...request, ...control, route: { transport: 'eth', header: request.header, checksum } });
    case 'bindWindow': {
      const { window, region, offset = 0, length, access } = request;
      const keys = { type: window.type, rkey: window.rkey, newRkey: window.nextRkey };
      const built = wqe.bindWindow({ ...local, ...keys, memory: region.range(offset, length), access });
      window.rkey = keys.newRkey;
      return built;
    }
    case 'localInvalidate':
      return wqe.localInvalidate({ ...local, key: request.key });
    case 'memcpy':
      return wqe.memcpy({ ...request, ...local, status: memcpyStatus(qp.pd) });
    case 'keyList':
      return wqe.keyList({ ...request, ...local, key: request.key.lkey });
    case 'keyInterleaved':
      return wqe.keyInterleaved({ ...request, ...local, key: request.key.lkey });
  }
}
