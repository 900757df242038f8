// Requests that are mostly sound, in each of the forms that a queue pair takes.
import { Batch, Span, wqe } from 'wqekit';

const FENCES = [undefined, undefined, undefined, true, 'small', 'strong'];
const RIGHTS = ['localWrite', 'remoteRead', 'remoteWrite'];

export function bufferOf(world, { mr }, length = world.dice.pick([0, 1, 8, 8, 30, 64, 200])) {
  const region = world.dice.oneIn(20) ? (world.any('mr') ?? mr) : mr;
  return world.attempt(() => region.range(8 * world.dice.below(8), length)) ?? { address: 0n, length, lkey: 0 };
}

export function requestFor(world, endpoint) {
  const { dice } = world;
  const buffer = (length) => bufferOf(world, endpoint, length);
  const { remote, route } = endpoint;
  const bytes = (length) => Uint8Array.from({ length }, () => dice.below(256));
  const payload = () =>
    dice.oneIn(4)
      ? { inline: bytes(dice.below(70)), data: dice.maybe(5, [buffer()]) }
      : { data: dice.list(2, () => buffer()) };
  const layout = () => ({ key: endpoint.key ?? world.any('key'), access: RIGHTS, entries: [buffer(8), buffer(8)] });
  const operations = {
    send: () => ({
      ...payload(),
      imm: dice.maybe(4, 7),
      solicited: dice.maybe(4),
      invalidateRkey: dice.maybe(40, endpoint.window?.rkey),
    }),
    write: () => ({ ...payload(), remote, imm: dice.maybe(4, 7) }),
    read: () => ({ data: dice.list(2, () => buffer()), remote }),
    compareSwap: () => ({ remote, result: buffer(8), compare: 0, swap: 1n }),
    fetchAdd: () => ({ remote, result: buffer(8), add: 1 }),
    bindWindow: () => ({ window: endpoint.window ?? world.any('window'), region: endpoint.mr, access: ['remoteRead'] }),
    localInvalidate: () => ({ key: (endpoint.window ?? endpoint.key)?.rkey }),
    tso: () => ({ header: bytes(54), mss: 100, data: [buffer()], checksum: dice.maybe(2) }),
    memcpy: () => ({ source: buffer(8), destination: buffer(8), length: 8 }),
    keyList: layout,
    keyInterleaved: () => ({ ...layout(), repeat: 2 }),
  };
  const op = dice.oneIn(2)
    ? 'send'
    : dice.pick(endpoint.qp.transport === 'rc' || dice.oneIn(8) ? Object.keys(operations) : ['send']);
  const isEfa = endpoint.qp.device.provider === 'efa';
  return {
    op,
    id: dice.below(1000),
    signaled: !dice.oneIn(5),
    fence: isEfa ? undefined : dice.pick(FENCES),
    route,
    ...operations[op](),
  };
}

/** Built, and then perhaps damaged. */
export function rawFor(world, endpoint) {
  const { dice } = world;
  const { op, fence, ...options } = requestFor(world, endpoint);
  const builder = dice.oneIn(10) ? dice.pick(Object.keys(wqe)) : op;
  const qpn = endpoint.qp.number;
  const built = world.call(wqe, builder, { ...options, qpn }) ?? wqe.nop({ qpn, signaled: true });
  if (!dice.oneIn(4)) return built;
  const bytes = (built.bytes ?? built).slice();
  for (let flips = dice.below(3); flips > 0; flips--) bytes[dice.below(bytes.length)] = dice.below(256);
  return bytes;
}

function addToSeries(world, series, offset) {
  const offsets = Uint32Array.of(offset, 0, 8);
  world.subject = world.keep('series', series) && world.any('batch');
  if (world.dice.oneIn(2)) world.call(series, 'add', offset, offset, 8, 1);
  else world.call(series, 'addMany', { remoteOffsets: offsets, offsets, length: 8, firstId: 1 });
}

export function batchFor(world, endpoint) {
  const { dice } = world;
  const batch = dice.oneIn(20) ? world.keep('batch', new Batch()) : world.any('batch');
  const [local, remote] = [endpoint.mr, endpoint.remote].map((memory) => world.attempt(() => new Span(memory)));
  if (!dice.oneIn(20)) world.call(batch, 'clear');
  if (endpoint.route) world.call(batch, 'route', endpoint.route);
  for (let count = dice.below(4); count > 0; count--) {
    const offset = 8 * dice.below(8);
    const kind = dice.pick(['send', 'write', 'read', 'fetchAdd', 'writes', 'reads', 'add']);
    if (kind === 'add') world.call(batch, kind, rawFor(world, endpoint), count);
    else if (kind === 'writes' || kind === 'reads') addToSeries(world, world.call(batch, kind, remote, local), offset);
    else if (world.call(batch, kind, ...(kind === 'send' ? [] : [remote, offset]), count))
      world.call(batch, 'data', local, offset, 8);
    if (dice.oneIn(10)) world.call(batch, 'inline', new Uint8Array(dice.below(40)));
    world.call(batch, 'signaled');
  }
  return batch;
}
