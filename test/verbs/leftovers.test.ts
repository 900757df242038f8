// When a queue is reset or destroyed, libmlx5 misses the last entry of a full completion ring.
import { describe, expect, test } from 'vitest';
import { type Endpoint, type LoopbackOptions, softwareNic } from '../../src/index.js';
import { completions, steppedPair } from './support.js';

const write = ({ mr, remote }: Endpoint, id: number) =>
  ({ op: 'write', id, signaled: true, data: [mr], remote }) as const;
const ids = ({ cq }: Endpoint) => completions(cq).map(({ id }) => id);

/** A ring has one entry more than the queue's size. */
function fillRing(endpoint: Endpoint) {
  for (let id = 0; id <= endpoint.cq.size; id++) endpoint.qp.post([write(endpoint, id)]);
  softwareNic.step();
}

describe.each<LoopbackOptions>([{}, { extended: false }, { direct: true }])(
  'a full completion queue, with %j',
  (options) => {
    test('harms no later queue pair when its own is closed', () => {
      const { device, client: old } = steppedPair({ ...options, cqSize: 4 });
      fillRing(old);
      old.qp.close();
      const { client } = device.loopback(options);
      expect(ids(old)).toEqual([]);
      client.qp.post([write(client, 77)]);
      expect(ids(client)).toEqual([77]);
    });

    test('leaves a queue pair that is reset as good as new', () => {
      const { pair, client } = steppedPair({ ...options, cqSize: 4, maxSendWr: 8 });
      fillRing(client);
      pair.reset();
      for (let id = 100; id < 120; id++) {
        client.qp.post([write(client, id)]);
        expect(ids(client)).toEqual([id]);
      }
    });

    test("keeps the other queue pairs' completions, in order", () => {
      const { client } = steppedPair({ ...options, cqSize: 3 });
      const qp = client.pd.createQp({ ...options, sendCq: client.cq });
      qp.connect(qp.address());
      for (let id = 0; id < client.cq.size; id++) client.qp.post([write(client, id)]);
      softwareNic.step();
      qp.post([{ ...write(client, 99), remote: client.mr }]);
      softwareNic.step();
      qp.close();
      expect(ids(client)).toEqual([0, 1, 2]);
    });
  },
);

test.each(['rc', 'xrc', 'dci'] as const)('a leftover receive of %s reaches no later queue', (transport) => {
  const { device, client, server } = steppedPair({ transport, scatterToCqe: true, server: { cqSize: 3 } });
  for (let id = 0; id <= server.cq.size; id++) {
    server.postRecv([server.mr], { id });
    client.qp.postSend([client.mr.range(0, 8)], { route: client.route });
  }
  softwareNic.step();
  (transport === 'xrc' ? server.srq : server.qp)?.close();
  // It gets the closed queue's place in libmlx5's table, and has no receive queue for the entry to refer to.
  device.createEndpoint({ transport: 'xrc' });
  // Closing a queue pair drops its completions, and an XRC target is still open.
  expect(ids(server)).toEqual(transport === 'xrc' ? [0, 1, 2, 3] : []);
});
