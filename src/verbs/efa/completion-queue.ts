import { sandbox } from '../../sandbox/sandbox.js';
import type { Completion } from '../completion/completion.js';
import { CompletionQueue, type CompletionQueueOptions, nativeCqOptions } from '../completion/queue.js';
import { completionRecordAddress, PROVIDER_DATA_OFFSET } from '../completion/record.js';
import type { Device } from '../device.js';
import { notSupported } from '../native/errors.js';
import { formatGid } from '../path.js';
import { rawNotSupported } from '../queue-pair/options.js';
import { requireEfa, withLibefa } from '../providers/efa/library.js';
import { efa } from '../providers/efa/queries.js';

// struct SourceGid in native/addon/efa/completion_queue.cpp: the GID, then whether there is one.
const GID_BYTES = 16;

class SourceGidQueue extends CompletionQueue {
  override poll(): Completion | undefined {
    const completion = super.poll();
    const { bytes } = sandbox();
    const at = completionRecordAddress() + PROVIDER_DATA_OFFSET;
    if (!completion || !bytes[at + GID_BYTES]) return completion;
    return { ...completion, sourceGid: formatGid(bytes.subarray(at, at + GID_BYTES)) };
  }
}

function requireSourceGids(device: Device, { extended = true }: CompletionQueueOptions): void {
  requireEfa('efadv_create_cq', 'sourceGid', device);
  if (!extended) throw new RangeError('sourceGid needs an extended completion queue');
  if (efa.queryDevice(device).capabilities.includes('cq_with_sgid')) return;
  throw notSupported('efadv_create_cq', `${device.name} or its kernel driver cannot report a sender's GID`);
}

export function createEfaCq(device: Device, options: CompletionQueueOptions): CompletionQueue {
  const { sourceGid = false, cqeSize = 64, channel } = options;
  if (sourceGid) requireSourceGids(device, options);
  if (options.direct) throw rawNotSupported(device);
  if (cqeSize !== 64) throw new RangeError('cqeSize cannot be chosen on EFA');
  const nativeOptions = { ...nativeCqOptions(device, options), sourceGid };
  const created = withLibefa((calls) => calls.efaCreateCq(device.handle, nativeOptions));
  return new (sourceGid ? SourceGidQueue : CompletionQueue)(device, created, channel);
}
