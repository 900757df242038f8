// Makes endpoints and acts on them at its parent's word. Run it with an IPC channel.
import { openDevice } from 'wqekit';

const device = openDevice();
const endpoints = [];
const siblings = [];

const calls = {
  create: (options) => endpoints.push(device.createEndpoint(options)) - 1,
  /** Queue pairs that follow an endpoint's, with its buffer and its peer. */
  addSiblings(at, count, peer) {
    const { pd, cq } = endpoints[at];
    for (let made = 0; made < count; made++) siblings.push(pd.createQp({ sendCq: cq }));
    for (const qp of siblings) qp.connect(peer);
  },
  stoppedSiblings: () => siblings.filter((qp) => qp.query().state === 'error').length,
  details: (at) => endpoints[at].details,
  connect: (at, peer) => endpoints[at].connect(peer),
  fill: (at, value) => void endpoints[at].mr.bytes.fill(value),
  distinctBytes: (at) => [...new Set(endpoints[at].mr.bytes)],
  receive: (at, length) => endpoints[at].postRecv([endpoints[at].mr.range(0, length)]),
  post(at, ...requests) {
    const { qp, mr, remote } = endpoints[at];
    const whole = ({ op, rkey = remote.rkey }) => ({ op, data: [mr], remote: { ...remote, rkey }, signaled: true });
    qp.post(requests.map(whole));
  },
  poll: (at) => endpoints[at].cq.poll()?.status,
  /** The status of the next completion. */
  async next(at) {
    const failed = (error) => error.completion ?? Promise.reject(error);
    return (await endpoints[at].cq.next({ timeout: 30_000 }).catch(failed)).status;
  },
};

process.on('message', async ([name, ...args]) => process.send({ result: await calls[name](...args) }));
