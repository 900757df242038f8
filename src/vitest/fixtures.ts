// A `test` whose body can ask for a device and a connected pair. Each is opened only if asked for, and always closed.
import { test as base, type TestAPI } from 'vitest';
import { type Device, type Endpoint, type Loopback, type LoopbackOptions, openDevice } from '../verbs/index.js';

export interface Connection {
  /** Closing it closes all that the test made on it. */
  device: Device;
  pair: Loopback;
  /** The two ends of `pair`. */
  client: Endpoint;
  server: Endpoint;
}

export interface Fixtures extends Connection {
  /** The default is the software NIC. */
  deviceName: string | undefined;
  /** What `pair` is made with. The default is RC. */
  pairOptions: LoopbackOptions;
}

export const test: TestAPI<Fixtures> = base.extend<Fixtures>({
  deviceName: undefined,
  pairOptions: {},
  device: async ({ deviceName }, use) => {
    const device = openDevice(deviceName);
    await use(device);
    device.close();
  },
  pair: ({ device, pairOptions }, use) => use(device.loopback(pairOptions)),
  client: ({ pair }, use) => use(pair.client),
  server: ({ pair }, use) => use(pair.server),
});
