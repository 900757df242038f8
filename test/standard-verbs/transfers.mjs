import { GRH_BYTES, runTraffic } from 'wqekit';
import { BOTH_APIS, bytesOf, nextCompletion, PATIENT, statusWithin, textIn, thrownBy } from './helpers.mjs';

const ITERATIONS = 10;

function traffic(name, options) {
  return {
    name,
    expected: { regular: ITERATIONS, mismatches: 0 },
    async run({ device, where }) {
      const settings = { device, ...where, ...PATIENT, path: 'regular', iterations: ITERATIONS, depth: 4 };
      const { regular, mismatches } = await runTraffic({ ...settings, ...options });
      return { regular, mismatches };
    },
  };
}

const OPS = {
  rc: ['send', 'send-imm', 'write', 'write-imm', 'read', 'compare-swap', 'fetch-add', 'bind', 'local-inval'],
  uc: ['send', 'send-imm', 'write', 'write-imm'],
  ud: ['send', 'send-imm'],
};

const everyOperation = Object.entries(OPS).flatMap(([transport, ops]) =>
  ops.flatMap((op) =>
    BOTH_APIS.map(({ extended, api }) => traffic(`${op} on ${transport} with ${api}`, { transport, op, extended })),
  ),
);

const everySize = [0, 1, 4097, 100_000].flatMap((size) =>
  ['send', 'write', 'read'].map((op) => traffic(`${op} of ${size} bytes`, { op, size })),
);

const inlineSend = ({ extended, api }) => ({
  name: `inline data is copied when it is posted with ${api}`,
  expected: 'carried in the WQE',
  async run({ loopback }) {
    const { client, server } = loopback({ maxInline: 32, extended });
    const inline = bytesOf('carried in the WQE');
    server.postRecv();
    client.qp.postSend([], { inline });
    inline.fill(0);
    return textIn(server.mr, 0, (await server.cq.next(PATIENT)).byteLength);
  },
});

const gatherAndScatter = ({ extended, api }) => ({
  name: `a send gathers and a receive scatters with ${api}`,
  expected: { byteLength: 11, first: 'hell', second: 'o world' },
  async run({ loopback }) {
    const { client, server } = loopback({ extended });
    client.mr.bytes.set(bytesOf(' worldhello'));
    server.qp.postRecv([server.mr.range(100, 4), server.mr.range(0, 50)]);
    client.qp.postSend([client.mr.range(6, 5), client.mr.range(0, 6)]);
    const { byteLength } = await server.cq.next(PATIENT);
    return { byteLength, first: textIn(server.mr, 100, 4), second: textIn(server.mr, 0, byteLength - 4) };
  },
});

export const transfers = [
  ...everyOperation,
  ...everySize,
  traffic('sends through a shared receive queue', { srq: true }),
  traffic('sends on xrc', { transport: 'xrc' }),
  traffic('sends with completion events', { events: true }),
  ...BOTH_APIS.map(inlineSend),
  ...BOTH_APIS.map(gatherAndScatter),
  {
    name: 'ids of 53 bits come back whole',
    expected: [2 ** 53 - 1, 2 ** 53 - 2],
    async run({ loopback }) {
      const { client, server } = loopback();
      server.postRecv(undefined, { id: 2 ** 53 - 2 });
      client.qp.postSend([client.mr], { id: 2 ** 53 - 1, signaled: true });
      return [(await client.cq.next(PATIENT)).id, (await server.cq.next(PATIENT)).id];
    },
  },
  {
    name: 'a signalled request gives back the room of the unsignalled ones before it',
    expected: { whenFull: 'QueueFullError', completed: 7, more: 'nothing', outstanding: 0 },
    async run({ loopback }) {
      const { client } = loopback({ maxSendWr: 4 });
      const write = { op: 'write', data: [client.mr], remote: client.remote };
      client.qp.post([...Array(client.qp.caps.maxSendWr - 1).fill(write), { ...write, id: 7, signaled: true }]);
      const whenFull = thrownBy(() => client.qp.post([write]));
      const completed = (await client.cq.next(PATIENT)).id;
      return { whenFull, completed, more: await statusWithin(client.cq, 20), outstanding: client.qp.outstanding };
    },
  },
  ...BOTH_APIS.map(({ extended, api }) => ({
    name: `a batch with a bad request posts nothing with ${api}`,
    expected: { refusal: 'RangeError', completed: 2, target: [0, 9] },
    async run({ loopback }) {
      const { client, server } = loopback({ maxSge: 1, extended });
      client.mr.bytes.fill(9);
      const byte = client.mr.range(0, 1);
      const writeTo = (offset, id) => ({
        op: 'write',
        data: [byte],
        remote: server.mr.range(offset),
        id,
        signaled: true,
      });
      const refusal = thrownBy(() => client.qp.post([writeTo(0, 1), { ...writeTo(0), data: [byte, byte] }]));
      client.qp.post([writeTo(1, 2)]);
      return { refusal, completed: (await client.cq.next(PATIENT)).id, target: [...server.mr.bytes.subarray(0, 2)] };
    },
  })),
  {
    name: 'a send waits for a receive that is posted late',
    expected: ['nothing', 'success'],
    async run({ loopback }) {
      const { client, server } = loopback();
      client.qp.postSend([client.mr], { signaled: true });
      const early = await statusWithin(client.cq, 20);
      server.postRecv();
      return [early, (await nextCompletion(client.cq)).status];
    },
  },
  {
    name: 'a datagram sent by GID comes with its header and its sender',
    expected: { grh: true, fromClient: true, byteLength: GRH_BYTES + 4, text: 'ping', namesSender: true },
    async run({ loopback, where }) {
      const gidIndex = loopback({ transport: 'ud' }).client.details.gid ? where.gidIndex : 0;
      const { client, server } = loopback({ transport: 'ud', gidIndex });
      client.mr.bytes.set(bytesOf('ping'));
      server.postRecv();
      client.qp.postSend([client.mr.range(0, 4)], { route: client.route });
      const { grh, sourceQpn, byteLength } = await server.cq.next(PATIENT);
      // RoCE v2 over IPv4 has only the last four bytes of the GID in its header.
      const gidEnd = Buffer.from(client.details.gid.replaceAll(':', '').slice(-8), 'hex');
      const namesSender = Buffer.from(server.mr.bytes.subarray(0, GRH_BYTES)).includes(gidEnd);
      return {
        grh,
        fromClient: sourceQpn === client.qp.number,
        byteLength,
        text: textIn(server.mr, GRH_BYTES, 4),
        namesSender,
      };
    },
  },
  {
    name: 'a datagram with the wrong Q_Key is dropped',
    expected: 2,
    async run({ loopback }) {
      const { client, server } = loopback({ transport: 'ud' });
      server.postRecv();
      client.qp.postSend([], { route: { ...client.route, qkey: 0x1234 }, imm: 1 });
      client.qp.postSend([client.mr.range(0, 1)], { route: client.route, imm: 2 });
      return (await server.cq.next(PATIENT)).imm;
    },
  },
];
