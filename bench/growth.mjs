// Checks that making 160,000 of an object costs at most 15 times what 16,000 do, or meets a stated limit as quickly.
//   node bench/growth.mjs [KIND...]
import { execFileSync } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { Batch, CompletionList, openDevice, Span, wqe } from 'wqekit';

const [FEW, MANY, MOST_GROWTH] = [16_000, 160_000, 15];
const SMALL = { maxSendWr: 4, maxRecvWr: 4 };

/** Each makes one object from what `prepare` gives. */
const makers = {
  device: () => openDevice(),
  pd: ({ device }) => device.allocPd(),
  channel: ({ device }) => device.createChannel(),
  xrcd: ({ device }) => device.openXrcd(),
  dm: ({ device }) => device.allocDm(64),
  cq: ({ device }) => device.createCq({ size: 4 }),
  'direct-cq': ({ device }) => device.createCq({ size: 4, direct: true }),
  mr: ({ pd }) => pd.allocMr(64),
  window: ({ pd }) => pd.allocWindow(2),
  'indirect-key': ({ pd }) => pd.createIndirectKey(),
  ah: ({ pd }) => pd.createAh({ lid: 1 }),
  srq: ({ pd }) => pd.createSrq({ maxWr: 4 }),
  qp: ({ pd, cq }) => pd.createQp({ ...SMALL, sendCq: cq }),
  'direct-qp': ({ pd, directCq }) => pd.createQp({ ...SMALL, sendCq: directCq, direct: true }),
  loopback: ({ device }) => device.loopback(SMALL),
  'efa-qp': ({ efa }) => efa.pd.createQp({ ...SMALL, sendCq: efa.cq }),
  'efa-ah': ({ efa }) => efa.pd.createAh({ gid: 'fe80::1' }),
  batch: () => new Batch().send(),
  span: ({ mr }) => new Span(mr),
  prepared: ({ qp }) => qp.prepare([wqe.nop({ qpn: qp.number })]),
  'completion-list': () => new CompletionList(4),
};

function prepare() {
  const device = openDevice();
  const { pd, cq, qp, mr } = device.loopback().client;
  const efa = openDevice('efa_soft0').loopback().client;
  return { device, pd, cq, qp, mr, efa, directCq: device.createCq({ direct: true }) };
}

/** The processor time to make `count`, keep them all, and close their device. */
function measure(kind, count) {
  const given = prepare();
  const kept = [];
  const start = process.cpuUsage();
  let limit;
  try {
    while (kept.length < count) kept.push(makers[kind](given));
  } catch (error) {
    if (error instanceof TypeError) throw error;
    if (error instanceof TypeError) throw error;
    limit = error.message;
  }
  given.device.close();
  given.efa.qp.device.close();
  const { user, system } = process.cpuUsage(start);
  return { made: kept.length, seconds: (user + system) / 1e6, limit };
}

const measureApart = (kind, count) =>
  JSON.parse(execFileSync(process.execPath, [fileURLToPath(import.meta.url), '--count', count, kind]));

const args = process.argv.slice(2);
if (args[0] === '--count') {
  console.log(JSON.stringify(measure(args[2], Number(args[1]))));
} else {
  for (const kind of args.length > 0 ? args : Object.keys(makers)) {
    if (!Object.hasOwn(makers, kind)) throw new Error(`the kinds are ${Object.keys(makers).join(', ')}`);
    const few = measureApart(kind, FEW);
    const many = few.limit ? few : measureApart(kind, MANY);
    const growth = many.seconds / few.seconds;
    const figures = `${few.seconds.toFixed(2)} s, then ${many.seconds.toFixed(2)} s for ${many.made}: ${growth.toFixed(1)} times`;
    console.log(`${kind.padEnd(16)}${figures}${many.limit ? `. ${many.limit}` : ''}`);
    if (growth > MOST_GROWTH) process.exitCode = 1;
  }
}
