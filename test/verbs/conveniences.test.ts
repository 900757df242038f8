// The forms in which routes, keys, addends and receives may be given.
import { describe } from 'vitest';
import { Batch, type Endpoint, Span, ValidationError, wqe } from '../../src/index.js';
import { expect, test } from '../../src/vitest/index.js';
import { buildDescription } from '../../src/wqe/json/description.js';

const text = ({ mr }: Endpoint, start: number, end: number) => Buffer.from(mr.bytes.subarray(start, end)).toString();
const counter = ({ mr }: Endpoint) => new BigInt64Array(mr.bytes.buffer, mr.bytes.byteOffset, 1);

describe.each([false, true])('with direct: %s', (direct) => {
  const on = (transport: string, more = {}) => test.extend({ pairOptions: { transport, direct, ...more } });

  on('rc')('remote.range() names part of the peer, and an add of -1 subtracts', async ({ client, server }) => {
    const { qp, mr, remote } = client;
    const options = { remote: remote.range(0, 8), result: mr.range(0, 8), signaled: true };
    qp.post([
      { op: 'fetchAdd', ...options, add: -1 },
      wqe.fetchAdd({ qpn: qp.number, ...options, add: -20n }),
      wqe.write({ qpn: qp.number, remote: remote.range(100), inline: Buffer.from('far') }),
    ]);
    qp.post(new Batch().fetchAdd(new Span(remote), 0, -300).data(new Span(mr), 0, 8).signaled());
    for (let count = 0; count < 3; count++) await expect(client).toCompleteWith();
    expect([counter(server)[0], text(server, 100, 103)]).toEqual([-321n, 'far']);
    expect(remote.range(1000)).toEqual({ address: server.mr.address + 1000n, length: 24, rkey: server.mr.rkey });
    expect(() => remote.range(1000, 25)).toThrow(/the peer's buffer has 1024 bytes/);
    expect(structuredClone(remote)).toStrictEqual(remote);
  });

  on('rc')('postRecv takes the bytes of an entry, and refuses wrong ones', async ({ client, server }) => {
    const data = [server.mr.range(8, 2), server.mr.range(0, 4)];
    for (const stride of [undefined, 512]) {
      server.mr.bytes.fill(46);
      server.postRecv(wqe.receive({ data, stride }), { id: 7 });
      client.qp.post([{ op: 'send', inline: Buffer.from('abcdef') }]);
      await expect(server).toCompleteWith({ id: 7, byteLength: 6 });
      expect(text(server, 0, 10)).toBe('cdef....ab');
    }
    const stale = wqe.receive({ data: [{ ...data[0], lkey: server.mr.lkey ^ 1 }] });
    expect(() => server.postRecv(stale)).toThrow(/the receive was not posted\n +bad-lkey/);
    expect(() => server.postRecv(wqe.receive({ data, stride: 64 }).fill(0, 32))).toThrow(/receive-unterminated/);
  });

  on('dci')('a batch reaches two DC targets', async ({ device, client, server }) => {
    const { client: other, server: second } = device.loopback({ transport: 'dci', pd: client.pd });
    const [source, first] = [new Span(client.mr), new Span(client.remote)];
    client.mr.bytes.set(Buffer.from('one two'));
    const batch = new Batch().route(client.route);
    batch.writes(first, source).add(0, 0, 3);
    batch.route(other.route).write(new Span(other.remote), 0).data(source, 4, 3);
    batch.route(client.route).fetchAdd(first, 8, 65).data(source, 8, 8).signaled();
    client.qp.post(batch);
    await expect(client).toCompleteWith();
    expect([text(server, 0, 3), text(second, 0, 3), server.mr.bytes[8]]).toEqual(['one', 'two', 65]);
    expect(() => client.qp.post(batch.clear().send())).toThrow(/has no route.*call route\(\)/);
  });

  on('ud')('a batch sends datagrams', async ({ client, server }) => {
    server.postRecv();
    client.qp.post(new Batch().route(client.route).send().inline(Buffer.from('hello')).imm(9));
    await expect(server).toCompleteWith({ imm: 9, sourceQpn: client.qp.number });
    expect(text(server, 40, 45)).toBe('hello');
    expect(() => client.qp.post(new Batch().route(undefined).send())).toThrow(/the queue pair is ud/);
  });

  on('dci')('a WQE that was built for RC is told so, however it is posted', async ({ client }) => {
    const { qp, mr, remote, route } = client;
    const options = { qpn: qp.number, signaled: true, remote, data: [mr] };
    const forRc = wqe.write(options);
    const told = /built for rc, and the queue pair is dci/;
    expect(() => qp.postRaw(forRc)).toThrow(told);
    expect(() => qp.postRaw(forRc)).toThrow(ValidationError);
    expect(() => qp.post([wqe.nop(options), forRc])).toThrow(/request 1 [\s\S]*built for rc/);
    expect(() => qp.prepare([forRc])).toThrow(told);
    expect(() => qp.post(new Batch().add(wqe.nop(options)).add(forRc))).toThrow(/request 1 [\s\S]*queue pair is dci/);
    expect(() => expect(forRc).toBeValidWqe(qp)).toThrow(told);
    expect(qp.outstanding).toBe(0);

    qp.post([wqe.nop(options), wqe.write({ ...options, route })]);
    await expect(client).toCompleteWith();
    await expect(client).toCompleteWith();
    qp.postRaw(forRc, { validate: false });
    expect(qp.outstanding).toBe(1);
  });

  on('rc')(
    'a WQE that only the simulator cannot run says so, and a malformed one does not',
    async ({ pair, client }) => {
      const { qp, cq } = client;
      const unmodelled = wqe.setPsv({ qpn: qp.number, psv: 1 });
      const malformed = wqe.nop({ qpn: qp.number ^ 1 });
      qp.postRaw(unmodelled);
      await expect(cq.next()).rejects.toThrow(/not modelled by the software NIC/);
      pair.reset();
      qp.post([malformed, unmodelled], { validate: false });
      await expect(cq.next()).rejects.toThrow(/local QP operation error/);
    },
  );

  on('uc')('a WQE that was built for RC suits UC', async ({ client: { qp, cq, mr, remote } }) => {
    const forRc = wqe.write({ qpn: qp.number, signaled: true, remote, data: [mr] });
    qp.postRaw(forRc);
    qp.post(new Batch().add(forRc));
    for (let count = 0; count < 2; count++) await expect(cq).toCompleteWith();
  });
});

test("a batch's WQEs for a route are the builder's", () => {
  const buffer = { address: 0x1000n, length: 64, lkey: 5, rkey: 6 };
  const av = { dlid: 3, grh: { dgid: new Uint8Array(16).fill(1) } };
  for (const route of [
    { transport: 'xrc', srqn: 4 },
    { transport: 'dci', dctn: 1, dcKey: 2n, av, streamId: 3 },
  ] as const) {
    const batch = new Batch().route(route).read(new Span(buffer), 0).data(new Span(buffer), 0, 64);
    expect(batch.encode(9, route.transport)[0]).toEqualWqe(wqe.read({ qpn: 9, route, remote: buffer, data: [buffer] }));
    expect(() => batch.encode(9)).toThrow(/route of another transport/);
  }
});

test('a negative addend wraps to the size of its operand, and one that does not fit is refused', () => {
  const remote = { address: 0, rkey: 1 };
  const options = { qpn: 1, remote, result: { address: 0, length: 4, lkey: 1 }, size: 4 } as const;
  const wrapped = wqe.maskedFetchAdd({ ...options, add: 0xffff_fffe });
  expect(wqe.maskedFetchAdd({ ...options, add: -2 })).toEqualWqe(wrapped);
  expect(buildDescription({ op: 'maskedFetchAdd', ...options, add: -2 })).toEqualWqe(wrapped);
  expect(() => wqe.maskedFetchAdd({ ...options, add: -(2 ** 31) - 1 })).toThrow(/at least -2\^31/);
});

test('builders take a key as an object or a number', ({ client: { pd, mr } }) => {
  const [window, key] = [pd.allocWindow(), pd.createIndirectKey()];
  const buildAll = (local, remote, indirect) => {
    const buffer = { address: 64n, length: 8, lkey: local };
    const common = { qpn: 1, access: [], entries: [buffer], key: indirect };
    return [
      wqe.write({ qpn: 1, remote: { address: 0n, rkey: remote }, data: [buffer] }),
      wqe.send({ qpn: 1, invalidateRkey: remote }),
      wqe.localInvalidate({ qpn: 1, key: remote }),
      wqe.bindWindow({ qpn: 1, type: 2, rkey: remote, newRkey: window.nextRkey, memory: buffer, access: [] }),
      wqe.keyList(common),
      wqe.keyInterleaved({ ...common, repeat: 1 }),
      wqe.memcpy({ qpn: 1, source: buffer, destination: buffer, status: buffer, length: 8 }),
      ...new Batch().send().data(new Span(buffer), 0, 8).invalidate(remote).encode(1),
    ].map(({ hex }) => hex);
  };
  expect(buildAll(mr, window, key)).toEqual(buildAll(mr.lkey, window.rkey, key.rkey));
  expect(() => buildAll(window, window, key)).toThrow(/lkey is missing/);
});

test.extend({ pairOptions: { operations: ['send', 'write', 'keyList', 'bindWindow', 'localInvalidate'] } })(
  'so do ordinary requests',
  async ({ client: { pd, qp, cq, mr } }) => {
    const [window, key] = [pd.allocWindow(), pd.createIndirectKey()];
    const region = pd.allocMr(64, { access: ['localWrite', 'bindWindow'] });
    const bind = () =>
      ({ op: 'bindWindow', window: window.rkey, region: region.lkey, access: ['remoteRead'] }) as const;
    qp.post([bind(), { op: 'keyList', key: key.lkey, access: ['localWrite'], entries: [mr] }]);
    qp.post([{ op: 'localInvalidate', key: window }]);
    qp.post([bind(), { op: 'localInvalidate', key, signaled: true, id: 5 }]);
    await expect(cq).toCompleteWith({ id: 5 });
    expect(() => qp.post([{ op: 'keyList', key: 0xdead00, access: [], entries: [mr] }])).toThrow(
      /no key of mlx5_soft0/,
    );
    expect(() => qp.post([{ op: 'keyList', key: mr.lkey, access: [], entries: [mr] }])).toThrow(/a memory region/);
  },
);
