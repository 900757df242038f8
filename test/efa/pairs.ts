import { onTestFinished } from 'vitest';
import { type CompletionQueue, type Endpoint, type LoopbackOptions, openDevice, softwareNic } from '../../src/index.js';

/** A card that is closed when the test ends. */
export function card(name = 'efa_soft0') {
  const device = openDevice(name);
  onTestFinished(() => device.close());
  return device;
}

export const pair = (options?: LoopbackOptions) => card().loopback({ signalAll: true, ...options });

export function stepByHand() {
  softwareNic.setMode('stepped');
  onTestFinished(() => softwareNic.setMode('thread'));
}

/** No two seeds, and no two nearby offsets, give the same bytes. */
export const payload = (length: number, seed = 0) =>
  Uint8Array.from({ length }, (_, index) => (index * 7 + (index >> 8) * 13 + seed * 31 + 1) & 0xff);

export const contents = ({ mr }: Endpoint, offset = 0, length = mr.length - offset) =>
  Uint8Array.from(mr.bytes.subarray(offset, offset + length));

/** The next completion, failed or not. */
export const outcome = (cq: CompletionQueue) =>
  cq.next({ timeout: 20_000 }).catch((error) => error.completion ?? Promise.reject(error));

export function pollAll(cq: CompletionQueue) {
  const completions = [];
  for (let completion = cq.poll(); completion; completion = cq.poll()) completions.push(completion);
  return completions;
}
