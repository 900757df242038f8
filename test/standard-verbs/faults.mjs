// The expected statuses are InfiniBand's customary ones.
import { nextCompletion, nextStatus, PATIENT, statusOf, statusWithin } from './helpers.mjs';

const FLUSH = 'wr_flush_err';
const NO_SUCH_KEY = 0x7f_ff00;

/** Posts what `build` gives and a sound write behind it, which must be flushed. */
function fault(name, status, build, options = {}) {
  return {
    name,
    expected: { status, next: FLUSH, state: 'error' },
    async run({ loopback }) {
      const pair = loopback(options);
      const { qp, cq, mr, remote } = pair.client;
      qp.post([build(pair), { op: 'write', data: [mr.range(0, 1)], remote, signaled: true }]);
      return { status: await nextStatus(cq), next: await nextStatus(cq), state: qp.state };
    },
  };
}

function sendTo(server, data, receive = [server.mr]) {
  server.postRecv(receive);
  return { op: 'send', data };
}

const write = ({ mr, remote }, changes) => ({ op: 'write', data: [mr], remote: { ...remote, ...changes } });

const receiveFault = (name, expected, receive) => ({
  name,
  expected,
  async run({ loopback }) {
    const { client, server } = loopback();
    server.postRecv([receive(server.mr)]);
    server.postRecv();
    const sender = await statusOf(client, { op: 'send', data: [client.mr] });
    return { sender, receiver: await nextStatus(server.cq), nextReceive: await statusWithin(server.cq, 1000) };
  },
});

export const faults = [
  fault('a send with a bad lkey', 'loc_prot_err', ({ client, server }) =>
    sendTo(server, [{ ...client.mr.range(0), lkey: NO_SUCH_KEY }]),
  ),
  fault('a send beyond its region', 'loc_prot_err', ({ client, server }) =>
    sendTo(server, [{ ...client.mr.range(1000), length: 25 }]),
  ),
  fault('a read into a region without local write', 'loc_prot_err', ({ client }) => ({
    op: 'read',
    data: [client.pd.allocMr(64, { access: [] })],
    remote: client.remote,
  })),
  fault('a write with a bad rkey', 'rem_access_err', ({ client }) => write(client, { rkey: NO_SUCH_KEY })),
  fault('a write beyond the remote region', 'rem_access_err', ({ client }) =>
    write(client, { address: client.remote.address + 1n }),
  ),
  fault('a write to a region without the right', 'rem_access_err', ({ client }) => write(client), {
    server: { bufferAccess: ['localWrite'] },
  }),
  fault('a write to a queue pair without the right', 'rem_inv_req_err', ({ client }) => write(client), {
    server: { access: ['remoteRead'] },
  }),
  fault(
    'a misaligned atomic',
    'rem_inv_req_err',
    ({ client, server }) => ({
      op: 'fetchAdd',
      remote: server.mr.range(4),
      add: 1,
      result: client.mr.range(0, 8),
    }),
    { extended: true },
  ),
  fault(
    'a send with no receive and no retries',
    'rnr_retry_exc_err',
    ({ client }) => ({ op: 'send', data: [client.mr] }),
    {
      rnrRetry: 0,
    },
  ),
  fault(
    'a write to a peer that has been reset',
    'retry_exc_err',
    ({ client, server }) => {
      server.qp.reset();
      return write(client);
    },
    { retryCount: 0, ackTimeout: 10 },
  ),
  receiveFault(
    'a receive that is too short',
    { sender: 'rem_inv_req_err', receiver: 'loc_len_err', nextReceive: FLUSH },
    (mr) => mr.range(0, 16),
  ),
  receiveFault(
    'a receive with a bad lkey',
    { sender: 'rem_op_err', receiver: 'loc_prot_err', nextReceive: FLUSH },
    (mr) => ({
      ...mr.range(0),
      lkey: NO_SUCH_KEY,
    }),
  ),
  {
    name: 'a misaligned atomic in mid-batch with ibv_post_send',
    expected: 'posted',
    run({ loopback }) {
      const { client, server } = loopback({ extended: false });
      const misaligned = { op: 'fetchAdd', remote: server.mr.range(4), add: 1, result: client.mr.range(0, 8) };
      try {
        client.qp.post([write(client), misaligned]);
        return 'posted';
      } catch (error) {
        return `${error.message} (${client.qp.outstanding} outstanding)`;
      }
    },
  },
  {
    name: 'a write of no bytes needs no key',
    expected: 'success',
    run: ({ loopback }) => statusOf(loopback().client, { op: 'write', remote: { address: 0, rkey: NO_SUCH_KEY } }),
  },
  {
    name: 'moving to the error state flushes receives in order',
    expected: [1, 2].map((id) => ({ id, status: FLUSH, queue: 'receive' })),
    async run({ loopback }) {
      const { server } = loopback();
      for (const id of [1, 2]) server.postRecv(undefined, { id });
      server.qp.modify({ state: 'error' });
      const completions = [await nextCompletion(server.cq), await nextCompletion(server.cq)];
      return completions.map(({ id, status, queue }) => ({ id, status, queue }));
    },
  },
  {
    name: 'a receive posted in the error state is flushed',
    expected: FLUSH,
    run({ loopback }) {
      const { server } = loopback();
      server.qp.modify({ state: 'error' });
      server.postRecv();
      return statusWithin(server.cq, 1000);
    },
  },
  {
    name: 'a refused write raises an event at the responder',
    expected: 'qp_access_err',
    async run({ device, loopback }) {
      const { client } = loopback();
      await statusOf(client, write(client, { rkey: NO_SUCH_KEY }));
      return (await device.nextEvent({ timeout: 1000 }).catch(() => undefined))?.type ?? 'nothing';
    },
  },
  {
    name: 'a pair works again after a reset',
    expected: { before: 'rem_access_err', after: 'success', id: 5 },
    async run({ loopback }) {
      const pair = loopback();
      const { client, server } = pair;
      const before = await statusOf(client, write(client, { rkey: NO_SUCH_KEY }));
      pair.reset();
      server.postRecv(undefined, { id: 5 });
      const after = await statusOf(client, { op: 'send', data: [client.mr] });
      return { before, after, id: (await server.cq.next(PATIENT)).id };
    },
  },
];
