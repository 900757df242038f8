// A getter in a caller's object may post or close anything, in the middle of our call.
import { describe, expect, test } from 'vitest';
import type { Endpoint } from '../../src/index.js';
import { completions, steppedPair } from './support.js';

const write = ({ mr, remote }: Endpoint, id: number) =>
  ({ op: 'write', id, signaled: true, data: [mr.range(0, 8)], remote: { ...remote } }) as const;
const ids = ({ cq }: Endpoint) => completions(cq).map(({ id, status }) => (status === 'success' ? id : status));

/** A copy of `object` that runs `effect` whenever `name` is read. */
function trapped<T extends object>(object: T, name: keyof T, effect: () => void): T {
  const get = () => {
    effect();
    return object[name];
  };
  return Object.defineProperty(Array.isArray(object) ? [...object] : { ...object }, name, { get }) as T;
}

type Write = ReturnType<typeof write>;

const PLACES: Record<string, (request: Write, effect: () => void) => object> = {
  id: (request, effect) => trapped(request, 'id', effect),
  op: (request, effect) => trapped(request, 'op', effect),
  'remote.rkey': (request, effect) => ({ ...request, remote: trapped(request.remote, 'rkey', effect) }),
  'data[0]': (request, effect) => ({ ...request, data: trapped(request.data, 0, effect) }),
  'data[0].length': (request, effect) => ({ ...request, data: [trapped(request.data[0], 'length', effect)] }),
};

describe.each([{ direct: false }, { direct: true }])('with %j', (options) => {
  test.each(Object.keys(PLACES))('a getter for %s runs once, and may post elsewhere', (place) => {
    const { device, client: first } = steppedPair(options);
    const other = device.loopback(options).client;
    const second = PLACES[place](write(first, 2), () => other.qp.post([write(other, 99)]));
    first.qp.post([write(first, 1), second as Write, write(first, 3)]);
    expect([ids(first), ids(other)]).toEqual([[1, 2, 3], [99]]);
  });

  test('what a getter posts to the same queue pair goes first', () => {
    const { client } = steppedPair(options);
    client.qp.post([write(client, 1), trapped(write(client, 2), 'id', () => client.qp.post([write(client, 99)]))]);
    expect(ids(client)).toEqual([99, 1, 2]);
  });

  test.each(['post', 'postRecv', 'postRaw'])('%s to a queue pair that a getter replaces reaches neither', (method) => {
    const { device, pair, client } = steppedPair(options);
    const { qp, mr } = client;
    let fresh = pair;
    const replace = () => {
      pair.close();
      fresh = device.loopback(options);
    };
    const calls = {
      post: () => qp.post([trapped(write(client, 666), 'id', replace)]),
      postRecv: () => qp.postRecv([trapped(mr.range(0, 8), 'length', replace)], { id: 666 }),
      postRaw: () => qp.postRaw(new Uint8Array(16), trapped({ id: 666, validate: false }, 'id', replace)),
    };
    expect(calls[method]).toThrow('the queue pair is closed');
    fresh.client.postRecv(undefined, { id: 1 });
    fresh.server.qp.postSend([]);
    expect(ids(fresh.client)).toEqual([1]);
  });

  test('the options of a new queue pair are read once', () => {
    const { client } = steppedPair(options);
    let reads = 0;
    client.pd.createQp(trapped({ ...options, sendCq: client.cq }, 'sendCq', () => reads++));
    expect(reads).toBe(1);
  });
});

test("a getter in a shared queue's receive may post another", () => {
  const { client, server } = steppedPair({ srq: true });
  server.postRecv([trapped(server.mr.range(0), 'lkey', () => server.postRecv(undefined, { id: 1 }))], { id: 2 });
  client.qp.post([{ op: 'send' }, { op: 'send' }]);
  expect(ids(server)).toEqual([1, 2]);
});
