// The connecting side, which is the requester.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { DEFAULT_DEVICE } from '../../verbs/discovery.js';
import { openDevice, softwareNic } from '../../verbs/index.js';
import { DEFAULT_TIMEOUT_MS } from '../../verbs/wait.js';
import { endpointOptions, planTraffic } from '../plan.js';
import { Requester } from '../requester.js';
import type { ResponderLink } from '../responder.js';
import { formatAddress, type TcpAddress } from './address.js';
import { introduce } from './handshake.js';
import type { MessageOf, TwoHostReport } from './messages.js';
import { Meter } from './meter.js';
import { placeOfSoftwareNic, type TwoHostOptions } from './options.js';
import { Peer } from './peer.js';

const REDIAL_MS = 100;

/** Keeps trying while nobody listens, since a script may start both sides at once. */
async function dial(address: TcpAddress, timeout: number): Promise<Socket> {
  const signal = AbortSignal.timeout(timeout);
  let reason = `no answer in ${timeout} ms`;
  while (!signal.aborted) {
    const socket = connect(address);
    try {
      await once(socket, 'connect', { signal });
      return socket;
    } catch (error) {
      socket.destroy();
      if (signal.aborted) break;
      const { code, message } = error as NodeJS.ErrnoException;
      reason = code === 'ECONNREFUSED' ? 'nobody listens there. Start `wqekit traffic --listen` first' : message;
      if (code !== 'ECONNREFUSED') break;
      await sleep(REDIAL_MS);
    }
  }
  throw new EnvironmentError(`cannot connect to ${formatAddress(address)}: ${reason}`);
}

function joinFabric(own: string, { name, software }: MessageOf<'device'>): void {
  if (softwareNic.isSimulated(own) !== (software !== undefined)) {
    throw new InputError(
      `a software card and a real one cannot talk: the listener has ${name} and the connector ${own}`,
    );
  }
  if (!software) return;
  if (software.place !== placeOfSoftwareNic()) {
    throw new InputError(
      'software cards reach each other only on one machine, as one user and in one network namespace. Between hosts, name real cards with --device',
    );
  }
  softwareNic.configure('fabric', software.fabric);
}

function responderAt(peer: Peer): ResponderLink {
  return {
    async prepare(burst) {
      peer.send({ type: 'prepare', burst });
      return (await peer.receive('prepared')).keys;
    },
    async check(burst, keys) {
      peer.send({ type: 'check', burst, keys: [...keys] });
      return (await peer.receive('checked')).wrong;
    },
  };
}

async function request(peer: Peer, options: TwoHostOptions): Promise<TwoHostReport> {
  const { device: name = DEFAULT_DEVICE, onProgress } = options;
  await introduce(peer, options.token);
  joinFabric(name, await peer.receive('device'));
  using device = openDevice(name);
  const plan = planTraffic(device, options);
  if (plan.transport === 'eth') throw new InputError('raw Ethernet has no peer, so it runs without --connect');
  const { transport, ...chosen } = options;
  const described = endpointOptions(device, plan, 'requester', chosen);
  using endpoint = device.createEndpoint(described);
  const { linkLayer } = device.queryPort(described.port ?? 1);
  peer.send({ type: 'plan', plan, linkLayer, details: endpoint.details });
  endpoint.connect((await peer.receive('ready')).details);

  const meter = new Meter();
  const outcome = await new Requester(endpoint, plan, meter).run(responderAt(peer), {
    onProgress,
    signal: peer.signal,
  });
  const report = { ...outcome, ...meter.measures(plan.iterations, plan.size) };
  peer.send({ type: 'report', report });
  return report;
}

/** Runs traffic against a listener. It must come before any other use of the software NIC in this process. */
export async function connectForTraffic(options: TwoHostOptions): Promise<TwoHostReport> {
  const { address, timeout = DEFAULT_TIMEOUT_MS } = options;
  const peer = new Peer(await dial(address, timeout), timeout);
  return peer.converse(() => request(peer, options));
}
