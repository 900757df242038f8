import { importDevice, wqe } from 'wqekit';
import { bytesOf, PATIENT, statusOf, textIn, thrownBy } from './helpers.mjs';

const WINDOWS = {
  operations: ['sendInvalidate', 'write', 'bindWindow', 'localInvalidate'],
  bufferAccess: ['localWrite', 'bindWindow'],
};

const windowCase = (type) => ({
  name: `a type ${type} window admits writes inside its range only`,
  expected: { bound: 'success', inside: 'success', text: 'seen', outside: 'rem_access_err' },
  async run({ loopback }) {
    const { client, server } = loopback(WINDOWS);
    const window = server.pd.allocWindow(type);
    const part = { region: server.mr, offset: 64, length: 4, access: ['remoteWrite'] };
    const bound = await statusOf(server, { op: 'bindWindow', window, ...part });
    client.mr.bytes.set(bytesOf('seen'));
    const writeAt = (offset) => {
      const remote = { address: server.mr.address + offset, rkey: window.rkey };
      return statusOf(client, { op: 'write', data: [client.mr.range(0, 4)], remote });
    };
    return { bound, inside: await writeAt(64n), text: textIn(server.mr, 64, 4), outside: await writeAt(65n) };
  },
});

export const objects = [
  windowCase(1),
  windowCase(2),
  {
    name: 'an invalidated window admits nothing',
    expected: ['success', 'success', 'rem_access_err'],
    async run({ loopback }) {
      const { client, server } = loopback(WINDOWS);
      const window = server.pd.allocWindow(2);
      return [
        await statusOf(server, { op: 'bindWindow', window, region: server.mr, access: ['remoteWrite'] }),
        await statusOf(server, { op: 'localInvalidate', key: window.rkey }),
        await statusOf(client, { op: 'write', data: [client.mr], remote: { ...client.remote, rkey: window.rkey } }),
      ];
    },
  },
  {
    name: 'a send with invalidate closes a window and names its key',
    expected: { namesKey: true, write: 'rem_access_err' },
    async run({ loopback }) {
      const { client, server } = loopback(WINDOWS);
      const window = server.pd.allocWindow(2);
      await statusOf(server, { op: 'bindWindow', window, region: server.mr, access: ['remoteWrite'] });
      server.postRecv();
      client.qp.postSend([client.mr], { invalidateRkey: window.rkey });
      const namesKey = (await server.cq.next(PATIENT)).invalidatedRkey === window.rkey;
      const remote = { ...client.remote, rkey: window.rkey };
      return { namesKey, write: await statusOf(client, { op: 'write', data: [client.mr], remote }) };
    },
  },
  {
    name: 'a query gives back what a queue pair was connected with',
    expected: {
      state: 'rts',
      mtu: 1024,
      retryCount: 3,
      rnrRetry: 2,
      ackTimeout: 17,
      sendPsn: 0xabcdef,
      knowsPeer: true,
    },
    run({ loopback }) {
      const { client, server } = loopback({ mtu: 1024, retryCount: 3, rnrRetry: 2, ackTimeout: 17, psn: 0xabcdef });
      const { state, mtu, retryCount, rnrRetry, ackTimeout, sendPsn, remoteQpn } = client.qp.query();
      return { state, mtu, retryCount, rnrRetry, ackTimeout, sendPsn, knowsPeer: remoteQpn === server.qp.number };
    },
  },
  {
    name: 'a refused change of state names the attributes at fault',
    expected:
      'EINVAL: the rc queue pair cannot go from reset to init: missing: pkeyIndex, access; not allowed here: sendPsn',
    run({ device, where }) {
      const qp = device.allocPd().createQp({ sendCq: device.createCq() });
      try {
        qp.modify({ state: 'init', port: where.port, sendPsn: 1 });
      } catch (error) {
        return error.message.replace('ibv_modify_qp failed with ', '');
      }
    },
  },
  {
    name: 'a completion queue keeps its entries when it grows',
    expected: { grew: true, ids: [0, 1, 2, 3] },
    async run({ loopback }) {
      const { client, server } = loopback({ cqSize: 4 });
      server.postRecv();
      const write = (id) => ({ op: 'write', data: [client.mr], remote: client.remote, id, signaled: true });
      client.qp.post([write(0), write(1), { op: 'send', data: [client.mr], id: 2, signaled: true }]);
      await server.cq.next(PATIENT);
      client.cq.resize(100);
      client.qp.post([write(3)]);
      const completions = await Promise.all([0, 1, 2, 3].map(() => client.cq.next(PATIENT)));
      return { grew: client.cq.size >= 100, ids: completions.map(({ id }) => id) };
    },
  },
  {
    name: 'a queue armed for solicited messages fires only for those',
    expected: { plain: false, solicited: true },
    async run({ loopback }) {
      const { client, server } = loopback({ server: { events: true } });
      const { channel } = server.cq;
      server.postRecv();
      server.postRecv();
      server.cq.arm({ solicitedOnly: true });
      await statusOf(client, { op: 'send', data: [client.mr] });
      const plain = channel.poll() !== undefined;
      client.qp.postSend([client.mr], { solicited: true });
      return { plain, solicited: (await channel.next(PATIENT)) === server.cq };
    },
  },
  {
    name: 'a shared receive queue raises an event below its limit',
    expected: { type: 'srq_limit_reached', aboutTheQueue: true, limitAfter: 0 },
    async run({ device, loopback }) {
      const { client, server } = loopback({ server: { srq: true } });
      for (let i = 0; i < 3; i++) server.postRecv();
      server.srq.setLimit(2);
      const event = device.nextEvent(PATIENT);
      for (let i = 0; i < 2; i++) await statusOf(client, { op: 'send', data: [client.mr] });
      const { type, subject } = await event;
      return { type, aboutTheQueue: subject === server.srq, limitAfter: server.srq.query().limit };
    },
  },
  {
    name: 'a region can be registered again with other memory and rights',
    expected: { write: 'success', text: 'moved', afterRevoking: 'rem_access_err' },
    async run({ loopback }) {
      const { client, server } = loopback();
      server.mr.reregister({ bytes: new Uint8Array(new SharedArrayBuffer(64)) });
      client.mr.bytes.set(bytesOf('moved'));
      const writeText = () => statusOf(client, { op: 'write', data: [client.mr.range(0, 5)], remote: server.mr });
      const write = await writeText();
      server.mr.reregister({ access: ['localWrite'] });
      return { write, text: textIn(server.mr, 0, 5), afterRevoking: await writeText() };
    },
  },
  {
    name: 'device memory can be written remotely',
    expected: 'card',
    async run({ device, loopback }) {
      const { client, server } = loopback();
      const dm = device.allocDm(64);
      client.mr.bytes.set(bytesOf('card'));
      await statusOf(client, { op: 'write', data: [client.mr.range(0, 4)], remote: server.pd.registerDm(dm) });
      return Buffer.from(dm.read(0, 4)).toString();
    },
  },
  {
    name: 'a protection domain can be imported',
    expected: true,
    run({ device }) {
      const pd = device.allocPd();
      const second = importDevice(device.export());
      const { imported } = second.importPd(pd.export());
      second.close();
      return imported;
    },
  },
  {
    name: 'a raw WQE can be posted',
    expected: 'driver2',
    async run({ loopback }) {
      const { client } = loopback();
      client.qp.postRaw(wqe.nop({ qpn: client.qp.number, signaled: true }));
      return (await client.cq.next(PATIENT)).opcode;
    },
  },
  {
    name: 'a full receive queue refuses more',
    expected: 'QueueFullError',
    run({ loopback }) {
      const { server } = loopback({ maxRecvWr: 4 });
      // A provider may hold more than it reports, up to the next power of two.
      const tooMany = 2 * server.qp.caps.maxRecvWr + 1;
      return thrownBy(() => Array.from({ length: tooMany }, () => server.postRecv()));
    },
  },
];
