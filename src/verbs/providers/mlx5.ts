import { DirectCompletionQueue } from '../completion/direct.js';
import { DirectQueuePair } from '../queue-pair/direct.js';
import { resolveQpOptions } from '../queue-pair/options.js';
import type { Provider } from './provider.js';
import { standardProvider } from './standard.js';

export const mlx5Provider: Provider = {
  ...standardProvider,
  name: 'mlx5',
  hasWqes: true,
  defaults: { transport: 'rc', maxInline: 64, extended: true },

  createCq(device, options) {
    if (!options.direct || options.sourceGid) return standardProvider.createCq(device, options);
    return DirectCompletionQueue.create(device, options);
  },

  createQp(pd, options) {
    if (!options.direct || options.transport === 'srd') return standardProvider.createQp(pd, options);
    return DirectQueuePair.create(pd, resolveQpOptions(pd.device, options));
  },

  failureOf(completion) {
    const failure = standardProvider.failureOf(completion);
    return typeof failure === 'string' ? failure : { ...failure, vendorSyndrome: completion.vendorError || undefined };
  },
};
