import { statuses, statusText } from '../../format/statuses.js';
import { CompletionQueue, nativeCqOptions } from '../completion/queue.js';
import { REMOTE_ACCESS } from '../memory/access.js';
import { addon } from '../native/addon.js';
import { needsDevice } from '../native/errors.js';
import { LibraryQueuePair } from '../queue-pair/library.js';
import { createNativeQp, resolveQpOptions } from '../queue-pair/options.js';
import type { Provider } from './provider.js';

/** Any device, through the calls of libibverbs alone. */
export const standardProvider: Provider = {
  name: 'other',
  hasWqes: false,
  // Soft-RoCE's ibv_wr_set_sge_list gets lengths wrong in rdma-core 44.
  defaults: { transport: 'rc', maxInline: 0, extended: false },

  remoteAccess: ({ attributes }) => REMOTE_ACCESS.filter((right) => attributes.atomics || right !== 'remoteAtomic'),

  createCq(device, options) {
    if (options.sourceGid) throw needsDevice('efadv_create_cq', 'sourceGid', 'an EFA', device);
    if (options.direct) throw needsDevice('mlx5dv_init_obj', 'a direct queue', 'an mlx5', device);
    return new CompletionQueue(
      device,
      addon().createCq(device.handle, nativeCqOptions(device, options)),
      options.channel,
    );
  },

  createQp(pd, options) {
    if (options.transport === 'srd') throw needsDevice('efadv_create_qp_ex', 'srd', 'an EFA', pd.device);
    if (options.direct) throw needsDevice('mlx5dv_init_obj', 'a direct queue', 'an mlx5', pd.device);
    const settings = resolveQpOptions(pd.device, options);
    return createNativeQp(pd.device, pd.handle, settings, (created) => new LibraryQueuePair(pd, created, settings));
  },

  // Another vendor's error codes mean other things than mlx5's.
  failureOf({ statusCode, queue }) {
    const syndrome = statuses[statusCode]?.syndrome;
    return syndrome === undefined ? statusText(statusCode) : { syndrome, side: queue };
  },
};
