// The listening side, which is the responder.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { type AddressInfo, createServer, type Socket } from 'node:net';
import { EnvironmentError, InputError } from '../../base/errors.js';
import { DEFAULT_DEVICE } from '../../verbs/discovery.js';
import { type Device, openDevice, softwareNic, TimeoutError } from '../../verbs/index.js';
import { DEFAULT_TIMEOUT_MS } from '../../verbs/wait.js';
import { endpointOptions, planTraffic, type TrafficPlan } from '../plan.js';
import { Responder } from '../responder.js';
import { formatAddress, type TcpAddress } from './address.js';
import { admit } from './handshake.js';
import type { MessageOf, TwoHostReport } from './messages.js';
import { placeOfSoftwareNic, type TwoHostOptions } from './options.js';
import { Peer } from './peer.js';

const MAX_CALLERS = 64;
const MILLISECONDS_PER_SECOND = 1000;
const SHARED_OPTIONS = ['op', 'transport', 'path', 'size', 'iterations', 'depth'] as const;

export interface ListenOptions extends TwoHostOptions {
  /** How long to wait for a peer that knows the token. */
  readonly waitSeconds: number;
  readonly onListening: (address: TcpAddress) => void;
  /** A caller was turned away, and the wait goes on. */
  readonly onRefused: (reason: string) => void;
}

async function waitForPeer(options: ListenOptions): Promise<Peer> {
  const { address, token, waitSeconds, timeout = DEFAULT_TIMEOUT_MS } = options;
  const server = createServer().listen(address);
  server.maxConnections = MAX_CALLERS;
  await once(server, 'listening').catch((error: Error) => {
    throw new EnvironmentError(`cannot listen on ${formatAddress(address)}: ${error.message}`);
  });
  const { address: host, port } = server.address() as AddressInfo;
  options.onListening({ host, port });

  const strangers = new Set<Socket>();
  let timer: NodeJS.Timeout | undefined;
  return new Promise<Peer>((resolve, reject) => {
    const giveUp = (): void => reject(new TimeoutError(`no peer with the token connected in ${waitSeconds} s`));
    timer = setTimeout(giveUp, waitSeconds * MILLISECONDS_PER_SECOND);
    // Callers are heard side by side, so a silent one holds nobody up.
    server.on('connection', async (socket) => {
      const peer = new Peer(socket, timeout);
      strangers.add(socket.on('close', () => strangers.delete(socket)));
      try {
        await admit(peer, token);
        strangers.delete(socket);
        resolve(peer);
      } catch (error) {
        if (server.listening) options.onRefused((error as Error).message);
        peer.refuse(error as Error);
        socket.destroySoon();
      }
    });
  }).finally(() => {
    clearTimeout(timer);
    server.close();
    for (const socket of strangers) socket.destroy();
  });
}

/** The listener takes the connector's options, unless it was given one that differs. */
function checkAgreement(plan: TrafficPlan, own: TwoHostOptions): void {
  const differing = SHARED_OPTIONS.filter((name) => own[name] !== undefined && own[name] !== plan[name]);
  if (differing.length === 0) return;
  const each = differing.map((name) => `--${name} is ${own[name]} on the listener and ${plan[name]} on the connector`);
  throw new InputError(`the two sides disagree: ${each.join('; ')}`);
}

async function respond(peer: Peer, device: Device, options: TwoHostOptions): Promise<TwoHostReport> {
  const asked = await peer.receive('plan');
  checkAgreement(asked.plan, options);
  const plan = planTraffic(device, { ...asked.plan, timeout: options.timeout ?? asked.plan.timeout });
  peer.timeout = plan.timeout;
  const { transport, ...chosen } = options;
  const described = endpointOptions(device, plan, 'responder', chosen);
  const { linkLayer } = device.queryPort(described.port ?? 1);
  if (linkLayer !== asked.linkLayer) {
    throw new InputError(
      `the listener's port is ${linkLayer} and the connector's is ${asked.linkLayer}: choose with --port`,
    );
  }
  using endpoint = device.createEndpoint(described);
  endpoint.connect(asked.details);
  const responder = new Responder(endpoint, plan);
  peer.send({ type: 'ready', details: endpoint.details });

  for (;;) {
    const request = await peer.receive('prepare', 'check', 'report');
    if (request.type === 'report') return { ...request.report, device: device.name };
    const { burst } = request;
    if (burst.count > plan.depth)
      throw new EnvironmentError(`the peer at ${peer.address} asked for more than its depth`);
    if (request.type === 'prepare') {
      peer.send({ type: 'prepared', keys: await responder.prepare(burst) });
    } else {
      peer.send({ type: 'checked', wrong: await responder.check(burst, request.keys) });
      options.onProgress?.(burst.first + burst.count, plan.iterations);
    }
  }
}

/** Puts the software NIC on a fabric, if it is to be used, and says how the connector can join it. */
function offerFabric(name: string): MessageOf<'device'>['software'] {
  if (!softwareNic.isSimulated(name)) return undefined;
  const fabric = process.env.WQEKIT_NIC_FABRIC || randomUUID();
  softwareNic.configure('fabric', fabric);
  return { fabric, place: placeOfSoftwareNic() };
}

/** Serves one run. It must come before any other use of the software NIC in this process. */
export async function listenForTraffic(options: ListenOptions): Promise<TwoHostReport> {
  const { device: name = DEFAULT_DEVICE } = options;
  const software = offerFabric(name);
  using device = openDevice(name);
  const peer = await waitForPeer(options);
  return await peer.converse(() => {
    peer.send({ type: 'device', name, software });
    return respond(peer, device, options);
  });
}
