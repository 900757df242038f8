import type { Device } from '../../verbs/index.js';
import type { StagedWqe } from '../cases/staged-wqe.js';
import type { Arena } from './arena.js';
import type { SendQueue } from './send-queue.js';

/** What all the target pairs of a device share. */
export interface SharedResources {
  readonly device: Device;
  readonly arena: Arena;
  readonly confined: boolean;
  /** An RC queue that only configures keys. */
  readonly helper: SendQueue;
  /** One for each WQE of a case. */
  readonly stagedWqes: readonly StagedWqe[];
}
