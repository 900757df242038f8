import { onTestFinished } from 'vitest';
import {
  type CompletionQueue,
  type Device,
  type Endpoint,
  type LoopbackOptions,
  type OrdinaryRequest,
  openDevice,
  softwareNic,
} from '../../src/index.js';
import { encodeRequest } from '../../src/verbs/request/check.js';

/** The software NIC, until the test ends. */
export function testDevice(): Device {
  const device = openDevice();
  onTestFinished(() => device.close());
  return device;
}

/** A device that does nothing between calls to `softwareNic.step()`. */
export function steppedDevice(): Device {
  const device = testDevice();
  softwareNic.setMode('stepped');
  onTestFinished(() => softwareNic.setMode('thread'));
  return device;
}

export function steppedPair(options?: LoopbackOptions) {
  const device = steppedDevice();
  const pair = device.loopback(options);
  return { device, pair, client: pair.client, server: pair.server };
}

/** Steps the device, and gives every completion in the queue. */
export function completions(cq: CompletionQueue) {
  softwareNic.step({ exhaustRetries: true });
  const all = [];
  for (let completion = cq.poll(); completion; completion = cq.poll()) all.push(completion);
  return all;
}

export const statuses = (cq: CompletionQueue) => completions(cq).map(({ status }) => status);

export const PATHS = ['raw', 'regular'] as const;

/** Posts a signalled request as a raw WQE or through ordinary verbs, and gives the statuses that follow. */
export function perform({ qp, cq, route }: Endpoint, path: (typeof PATHS)[number], request: OrdinaryRequest) {
  const signaled = { route, ...request, signaled: true };
  qp.post([path === 'raw' ? encodeRequest(qp, signaled) : signaled]);
  return statuses(cq);
}

/** Bytes that are never zero, and differ from seed to seed. */
export const payload = (length: number, seed = 0) =>
  Uint8Array.from({ length }, (_, index) => 1 + ((index * 7 + seed * 13) % 255));

export const hex = (bytes: Uint8Array) => Buffer.from(bytes).toString('hex');
