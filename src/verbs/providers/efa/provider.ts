// Checks a queue pair's options against the card and the loaded libefa, which would only answer with an errno.
import { integer } from '../../../base/values.js';
import type { Device } from '../../device.js';
import { notSupported } from '../../native/errors.js';
import type { ProtectionDomain } from '../../memory/protection-domain.js';
import {
  nativeQpOptions,
  type QueuePairOptions,
  type QueuePairSettings,
  rawNotSupported,
  resolveQpOptions,
} from '../../queue-pair/options.js';
import { QueuePair } from '../../queue-pair/queue-pair.js';
import { loadedRelease, needsRelease, requireEfa, withLibefa } from './library.js';
import { type EfaDeviceAttributes, efa } from './queries.js';

const FIRST_RELEASE_WITH_WRITE = 46;
const VERB = 'efadv_create_qp_ex';

function checkOperations(device: Device, { capabilities }: EfaDeviceAttributes, settings: QueuePairSettings): void {
  const reads = settings.operations.includes('read');
  const writes = settings.operations.includes('write') || settings.operations.includes('writeImm');
  if ((reads || writes) && !settings.extended) {
    throw new RangeError('on EFA, reads and writes need an extended queue pair: ibv_post_send takes only sends');
  }
  if (reads && !capabilities.includes('rdma_read')) throw notSupported(VERB, `${device.name} has no RDMA read`);
  if (!writes || capabilities.includes('rdma_write')) return;
  if ((loadedRelease() ?? 0) < FIRST_RELEASE_WITH_WRITE) {
    throw notSupported(VERB, needsRelease('RDMA write on EFA', FIRST_RELEASE_WITH_WRITE));
  }
  throw notSupported(VERB, `${device.name} or its kernel driver has no RDMA write`);
}

function checkSizes(limits: EfaDeviceAttributes, { maxInline, maxRecvWr, maxSge }: QueuePairSettings): void {
  integer('maxInline', maxInline, 0, limits.maxInline);
  // libefa counts the receive ring's descriptors in 16 bits.
  integer(`with maxSge ${maxSge}, maxRecvWr`, maxRecvWr, 0, Math.floor(limits.maxRecvWr / maxSge));
}

export function createEfaQp(pd: ProtectionDomain, options: QueuePairOptions): QueuePair {
  const { device } = pd;
  const { transport = 'srd' } = options;
  requireEfa(VERB, 'srd', device);
  if (options.direct) throw rawNotSupported(device);
  const settings = resolveQpOptions(device, { ...options, transport });
  if (transport !== 'srd' && transport !== 'ud') throw notSupported(VERB, `EFA has srd and ud, and no ${transport}`);
  if (settings.scatterToCqe) throw notSupported(VERB, 'EFA has no scatterToCqe');
  const limits = efa.queryDevice(device);
  checkOperations(device, limits, settings);
  checkSizes(limits, settings);
  const created = withLibefa((calls) => calls.efaCreateQp(pd.handle, nativeQpOptions(settings)));
  return new QueuePair(pd, created, settings);
}
