import { addon } from './addon.js';
import type { Handle } from './calls.js';

/** Reading an argument through Node-API costs as much as the doorbell itself, so the addon reads the handle from here. */
const named = new Uint32Array(new SharedArrayBuffer(Uint32Array.BYTES_PER_ELEMENT));
let ringer: { ring(): void } | undefined;

/** Tells the card of the WQEs that the sandbox has just committed. */
export function ringSend(doorbell: Handle): void {
  ringer ??= addon().openSendRinger(new Uint8Array(named.buffer));
  named[0] = doorbell;
  ringer.ring();
}
