import type { Device } from '../../verbs/index.js';
import type { Slate } from '../cases/slate.js';
import type { Arena } from './arena.js';
import type { SendQueue } from './send-queue.js';

/** What all the lanes of a device share. */
export interface Site {
  readonly device: Device;
  readonly arena: Arena;
  readonly confined: boolean;
  /** An RC queue that only configures keys. */
  readonly helper: SendQueue;
  /** One for each WQE of a case. */
  readonly slates: readonly Slate[];
}
