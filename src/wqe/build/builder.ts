// Each of these files gives its builders as its default export, and their option types by name.
import { nestable } from '../../sandbox/draft.js';
import type { Wqe } from '../wqe.js';
import atomics from './atomics.js';
import { fastRead, fastSend, fastWrite } from './fast.js';
import keys from './keys.js';
import local from './local.js';
import messages, { type ReadOptions, type SendWqeOptions, type WriteOptions } from './messages.js';
import receives from './receive.js';

export type * from './atomics.js';
export type * from './keys.js';
export type * from './local.js';
export type * from './messages.js';
export type * from './receive.js';

const builders = { ...messages, ...atomics, ...keys, ...local, ...receives };
const general = Object.fromEntries(
  Object.entries(builders).map(([name, build]) => [name, nestable<never, unknown>(build)]),
) as typeof builders;

/** The typed builder. It derives ds, padding and byte order, and throws for a value that does not fit its field. */
export const wqe = Object.freeze({
  ...general,
  send: (options: SendWqeOptions): Wqe => fastSend(options) ?? general.send(options),
  write: (options: WriteOptions): Wqe => fastWrite(options) ?? general.write(options),
  read: (options: ReadOptions): Wqe => fastRead(options) ?? general.read(options),
});
