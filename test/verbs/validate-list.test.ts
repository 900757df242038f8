import { expect, test } from 'vitest';
import { Batch, openDevice, Span, wqe } from '../../src/index.js';

test.each([false, true])(
  'qp.validate applies the sequence rules to a list and to a batch, with direct: %s',
  (direct) => {
    using device = openDevice('mlx5_soft0');
    const { client, server } = device.loopback({ direct });
    const { qp, mr } = client;
    const rules = (requests: Parameters<typeof qp.post>[0]) =>
      qp.validate(requests).map(({ findings }) => findings.map(({ rule }) => rule));
    const read = { op: 'read', data: [mr.range(0, 64)], remote: server.mr.range(0) } as const;
    const send = wqe.send({ qpn: qp.number, data: [mr.range(32, 64)] });
    expect(rules([read, send])).toEqual([[], ['missing-read-fence']]);
    expect(rules([read, { op: 'send', data: [mr.range(32, 64)], fence: true }])).toEqual([[], []]);

    const [source, target] = [new Span(mr), new Span(server.mr)];
    const batch = () => new Batch().read(target, 0).data(source, 0, 64).write(target, 8).data(source, 64, 8);
    expect(rules(batch())).toEqual([[], ['write-passes-read']]);
    expect(rules(batch().fence())).toEqual([[], []]);
    using prepared = qp.prepare([wqe.read({ qpn: qp.number, data: read.data, remote: read.remote }), send]);
    expect(rules(prepared)).toEqual([[], ['missing-read-fence']]);
    expect([rules([]), rules(new Batch())]).toEqual([[], []]);
    // Nothing was posted, and the queue pair remembers nothing.
    expect([qp.outstanding, qp.validate(send).findings]).toEqual([0, []]);
  },
);

test('it names a bad request by its position, and leaves a window as it was', () => {
  using device = openDevice('mlx5_soft0');
  const { client, server } = device.loopback({ operations: ['write', 'bindWindow'] });
  const { qp, pd } = client;
  const mr = pd.allocMr(64, { access: ['localWrite', 'bindWindow'] });
  const window = pd.allocWindow();
  const { rkey } = window;
  const results = qp.validate([
    { op: 'bindWindow', window, region: mr, offset: 0, length: 64, access: ['remoteRead'] },
    { op: 'write', data: [{ ...mr.range(0, 8), lkey: 0xbad00 }], remote: server.mr.range(0) },
  ]);
  expect(results.map(({ findings }) => findings.map(({ rule }) => rule))).toEqual([[], ['bad-lkey']]);
  expect(window.rkey).toBe(rkey);
});
