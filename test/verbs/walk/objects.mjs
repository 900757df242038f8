// The steps that make verbs objects.
import { importDevice, openDevice } from 'wqekit';

const TRANSPORTS = ['rc', 'rc', 'rc', 'uc', 'ud', 'xrc', 'dci', 'eth'];
export const RIGHTS = ['localWrite', 'remoteRead', 'remoteWrite', 'remoteAtomic', 'bindWindow'];
const RC_OPERATIONS = [
  'send',
  'sendImm',
  'sendInvalidate',
  'write',
  'writeImm',
  'read',
  'fetchAdd',
  'compareSwap',
  'bindWindow',
  'localInvalidate',
  'memcpy',
  'keyList',
  'keyInterleaved',
];
const LARGE = 1 << 16;

export const isDirect = (qp) => qp?.constructor.name === 'DirectQueuePair';

function queueOptions(world, device) {
  const { dice } = world;
  const sizes = {
    maxSendWr: dice.pick([1, 2, 4, 16]),
    maxRecvWr: dice.pick([1, 2, 4, 16]),
    extended: dice.maybe(6, false),
  };
  if (device?.provider === 'efa') {
    return {
      ...sizes,
      transport: dice.pick(['srd', 'ud']),
      signalAll: true,
      sourceGid: dice.maybe(3),
      events: dice.maybe(3),
      operations: dice.maybe(3, ['send', 'read']),
    };
  }
  const transport = dice.pick(TRANSPORTS);
  const operations = { rc: RC_OPERATIONS, eth: ['send', 'tso'] }[transport];
  const kind = dice.oneIn(3)
    ? { direct: true, extended: undefined }
    : { srq: dice.maybe(4), scatterToCqe: dice.maybe(3), events: dice.maybe(4) };
  const port = transport === 'eth' ? 2 : dice.pick([1, 2]);
  return {
    ...sizes,
    ...kind,
    transport,
    port,
    operations: dice.maybe(2, operations),
    signalAll: dice.maybe(4),
    cqeSize: dice.maybe(5, 128),
    rnrRetry: 1,
    retryCount: 1,
    ackTimeout: 4,
  };
}

/** A boundary value may have made it too large to keep. */
function create(world, kind, parent, method, ...args) {
  const made = world.call(parent, method, ...args);
  const { mr, qp, cq } = made?.client ?? { mr: made, qp: made, cq: made };
  const sizes =
    made && !(made.client?.qp ?? made).closed && world.attempt(() => [mr.length, qp.caps?.maxSendWr, cq.size]);
  if (sizes && !sizes.some((size) => size >= LARGE)) return world.keep(kind, made);
  world.call(made, 'close');
  return undefined;
}

export function createPair(world) {
  const { dice } = world;
  const device = world.any('device') ?? world.keep('device', openDevice());
  const options = {
    ...queueOptions(world, device),
    cqSize: dice.maybe(2, dice.pick([1, 3, 4, 7])),
    bufferAccess: device?.provider === 'efa' ? undefined : RIGHTS,
  };
  const pair = create(world, 'pair', device, 'loopback', options);
  if (!pair || !dice.oneIn(2)) return;
  pair.client.window = world.call(pair.client.pd, 'allocWindow', dice.pick([1, 2]));
  pair.client.key = world.call(pair.client.pd, 'createIndirectKey');
}

/** Queue pairs that share completion and receive queues, each connected to itself or to any other. */
export function createSharingQp(world) {
  const { dice } = world;
  const { pd, cq, srq, qp: neighbour } = endpoint(world) ?? {};
  const options = { ...queueOptions(world, pd?.device), direct: isDirect(neighbour), srq: dice.maybe(2, srq) };
  const qp = create(world, 'qp', pd, 'createQp', { ...options, sendCq: cq, recvCq: dice.maybe(8, world.any('cq')) });
  world.call(qp, 'connect', world.call(dice.oneIn(4) ? neighbour : qp, 'address', options), options);
}

export function createOther(world) {
  const { dice } = world;
  const device = world.any('device');
  const pd = dice.oneIn(2) ? world.any('pd') : endpoint(world)?.pd;
  const access = dice.maybe(2, RIGHTS.slice(0, dice.below(6)));
  const exported = (kind) => world.call(world.any(kind), 'export');
  const [kind, ...call] = dice.pick([
    () => ['pd', device, 'allocPd'],
    () => ['pd', device, 'importPd', exported('pd')],
    () => ['channel', device, 'createChannel'],
    () => ['xrcd', device, 'openXrcd'],
    () => ['cq', device, 'createCq', { size: 4, direct: dice.maybe(3), channel: dice.maybe(3, world.any('channel')) }],
    () => ['dm', device, 'allocDm', 256, { alignment: 64 }],
    () => ['dm', device, 'importDm', exported('dm')],
    () => ['mr', pd, 'allocMr', 512, { access }],
    () => ['mr', pd, 'registerMr', new Uint8Array(new SharedArrayBuffer(512)), { access }],
    () => ['mr', pd, 'registerDm', world.any('dm'), { offset: 0, length: 256, access }],
    () => ['mr', pd, 'importMr', exported('mr')],
    () => ['window', pd, 'allocWindow', dice.pick([1, 2])],
    () => ['key', pd, 'createIndirectKey', { maxEntries: 4 }],
    () => ['ah', pd, 'createAh', { lid: 1, gid: dice.maybe(2, 'fe80::1') }],
    () => ['srq', pd, 'createSrq', { maxWr: 2, ...dice.maybe(2, { xrcd: world.any('xrcd'), cq: world.any('cq') }) }],
  ])();
  create(world, kind, ...call);
}

/** One side of a pair. Sometimes another queue pair takes the place of its own. */
export function endpoint(world) {
  const pair = world.any('pair');
  if (!pair) return createPair(world);
  const side = world.dice.oneIn(pair.server.qp.caps.maxSendWr > 0 ? 2 : 4) ? pair.server : pair.client;
  const { pd, mr, cq, srq, remote, route, window, key } = side;
  const qp = (world.dice.oneIn(10) && world.any('qp')) || side.qp;
  world.subject = world.dice.pick([qp, qp, cq, mr, pd]);
  return { pd, mr, cq, srq, remote, route, window, key, qp };
}

export function createDevice(world) {
  const { dice } = world;
  if (dice.oneIn(8)) create(world, 'device', { openDevice }, 'openDevice', dice.maybe(4, 'efa_soft0'));
  if (dice.oneIn(40))
    world.keep('device', world.call({ importDevice }, 'importDevice', world.call(world.any('device'), 'export')));
}
