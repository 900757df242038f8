import type { Failure } from '../../causes/causes.js';
import type { Access } from '../../wqe/index.js';
import type { Completion } from '../completion/completion.js';
import type { CompletionQueue, CompletionQueueOptions } from '../completion/queue.js';
import type { Device } from '../device.js';
import type { ProtectionDomain } from '../memory/protection-domain.js';
import type { QueuePairOptions } from '../queue-pair/options.js';
import type { QueuePair } from '../queue-pair/queue-pair.js';

/** All that differs between one vendor's devices and another's. */
export interface Provider {
  readonly name: 'mlx5' | 'efa' | 'other';
  /** Its queues hold mlx5 WQEs, so it has raw WQEs, address vectors and mlx5's own operations. */
  readonly hasWqes: boolean;
  readonly whyNoRawWqes?: string;
  /** A queue pair can be reset only once every completion has been polled. */
  readonly resetsOnlyWhenIdle?: boolean;
  readonly defaults: { readonly transport: 'rc' | 'srd'; readonly maxInline: number; readonly extended: boolean };
  /** The rights that a region and a queue pair give their peer by default. */
  remoteAccess(device: Device): Access[];
  createCq(device: Device, options: CompletionQueueOptions): CompletionQueue;
  createQp(pd: ProtectionDomain, options: QueuePairOptions): QueuePair;
  /** What a failed completion means: in the terms of the mlx5 knowledge base, or else in words. */
  failureOf(completion: Completion): Failure | string;
}
