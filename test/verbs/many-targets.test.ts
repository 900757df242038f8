// On UD, DC and XRC each WQE names its target, so a loopback's peer is only one of those that it may name.
import { expect, test } from 'vitest';
import { ValidationError, wqe } from '../../src/index.js';
import { completions, statuses, steppedDevice } from './support.js';

const kinds = [{ direct: false }, { direct: true }];

test.each(kinds)('a DCI with direct: $direct writes to a second target, and its own is still checked', ({ direct }) => {
  const device = steppedDevice();
  const { client } = device.loopback({ transport: 'dci', direct });
  const other = device.loopback({ transport: 'dci' });
  const writeBy = (route) =>
    wqe.write({ qpn: client.qp.number, route, remote: other.server.mr, data: [client.mr], signaled: true });
  client.mr.bytes.fill(7);
  client.qp.postRaw(writeBy(other.client.route));
  expect(statuses(client.cq)).toEqual(['success']);
  expect(other.server.mr.bytes).toEqual(client.mr.bytes);
  // The second target's key is in another protection domain than the first target.
  expect(() => client.qp.postRaw(writeBy(client.route))).toThrow(ValidationError);
});

test.each(kinds)('a UD queue pair with direct: $direct sends to a second queue pair', ({ direct }) => {
  const device = steppedDevice();
  const { client } = device.loopback({ transport: 'ud', direct });
  const other = device.loopback({ transport: 'ud' });
  other.server.qp.postRecv([other.server.mr], { id: 5 });
  client.qp.postRaw(wqe.send({ qpn: client.qp.number, route: other.client.route, data: [client.mr.range(0, 8)] }));
  expect(completions(other.server.cq)).toMatchObject([{ id: 5, status: 'success', sourceQpn: client.qp.number }]);
});

test.each(['dci', 'xrc'] as const)('on %s, a key of an unknown target draws no finding', (transport) => {
  const { client } = steppedDevice().loopback({ transport });
  const remote = { address: 0x1000, rkey: 0xdead_be00 };
  const toPeer = wqe.write({ qpn: client.qp.number, route: client.route, remote, data: [client.mr] });
  expect(client.qp.validate(toPeer).findings).toMatchObject([{ rule: 'bad-rkey' }]);
  for (const field of transport === 'dci' ? ['dcAv.dqp_dct', 'dcAv.rlid'] : ['xrc.xrc_srqn']) {
    expect(client.qp.validate(toPeer.with({ [field]: 0x777 })).findings).toEqual([]);
  }
});
