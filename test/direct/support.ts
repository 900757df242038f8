import { onTestFinished } from 'vitest';
import { type LoopbackOptions, openDevice, Span, softwareNic } from '../../src/index.js';

export function steppedDevice() {
  const device = openDevice();
  softwareNic.setMode('stepped');
  onTestFinished(() => device.close());
  return device;
}

/** A direct pair on a stepped device. The client's buffer holds a pattern, and the server's zeros. */
export function directPair(options: LoopbackOptions = {}) {
  const device = steppedDevice();
  const pair = device.loopback({ direct: true, bufferSize: 4096, ...options });
  const { client, server } = pair;
  client.mr.bytes.set(client.mr.bytes.map((_, at) => (at % 251) + 1));
  return { device, pair, client, server, source: new Span(client.mr), target: new Span(client.remote) };
}

/** Runs the device, and gives all that the endpoint's queue then holds. */
export function drain({ cq }) {
  softwareNic.step({ exhaustRetries: true });
  const completions = [];
  for (let completion = cq.poll(); completion; completion = cq.poll()) completions.push(completion);
  return completions;
}

export const bytesOf = ({ mr }, offset: number, length: number) => [...mr.bytes.subarray(offset, offset + length)];
