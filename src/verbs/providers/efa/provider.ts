// Checks a queue's options against the card and the loaded libefa, which would only answer with an errno.
import { integer } from '../../../base/values.js';
import { efaCause } from '../../../causes/efa.js';
import { statusText } from '../../../format/statuses.js';
import { CompletionQueue, type CompletionQueueOptions, nativeCqOptions } from '../../completion/queue.js';
import type { Device } from '../../device.js';
import { notSupported } from '../../native/errors.js';
import { LibraryQueuePair } from '../../queue-pair/library.js';
import {
  nativeQpOptions,
  type QueuePairSettings,
  rawNotSupported,
  resolveQpOptions,
} from '../../queue-pair/options.js';
import { adopting } from '../../resource.js';
import type { Provider } from '../provider.js';
import { loadedRelease, needsRelease, withLibefa } from './library.js';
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

function checkSourceGids(device: Device, { extended = true }: CompletionQueueOptions): void {
  if (!extended) throw new RangeError('sourceGid needs an extended completion queue');
  if (efa.queryDevice(device).capabilities.includes('cq_with_sgid')) return;
  throw notSupported('efadv_create_cq', `${device.name} or its kernel driver cannot report a sender's GID`);
}

export const efaProvider: Provider = {
  name: 'efa',
  hasWqes: false,
  whyNoRawWqes: 'EFA has no call that posts a raw WQE',
  resetsOnlyWhenIdle: true,
  defaults: { transport: 'srd', maxInline: 0, extended: true },

  // The kernel refuses to register a region with a right that the card lacks.
  remoteAccess(device) {
    const { capabilities } = efa.queryDevice(device);
    const rights = ['remoteWrite', 'remoteRead'] as const;
    return rights.filter((right) => capabilities.includes(right === 'remoteWrite' ? 'rdma_write' : 'rdma_read'));
  },

  createCq(device, options) {
    const { sourceGid = false, cqeSize = 64, channel } = options;
    if (sourceGid) checkSourceGids(device, options);
    if (options.direct) throw rawNotSupported(device);
    if (cqeSize !== 64) throw new RangeError('cqeSize cannot be chosen on EFA');
    const nativeOptions = { ...nativeCqOptions(device, options), sourceGid };
    return new CompletionQueue(
      device,
      withLibefa((calls) => calls.efaCreateCq(device.handle, nativeOptions)),
      channel,
    );
  },

  createQp(pd, options) {
    const { device } = pd;
    if (options.direct) throw rawNotSupported(device);
    const settings = resolveQpOptions(device, options);
    const { transport } = settings;
    if (transport !== 'srd' && transport !== 'ud') throw notSupported(VERB, `EFA has srd and ud, and no ${transport}`);
    if (settings.scatterToCqe) throw notSupported(VERB, 'EFA has no scatterToCqe');
    const limits = efa.queryDevice(device);
    checkOperations(device, limits, settings);
    checkSizes(limits, settings);
    const native = withLibefa((calls) => calls.efaCreateQp(pd.handle, nativeQpOptions(settings)));
    return adopting(pd, native, (created) => new LibraryQueuePair(pd, created, settings));
  },

  failureOf: ({ statusCode, vendorError }) => `${statusText(statusCode)}: ${efaCause(vendorError)}`,
};
