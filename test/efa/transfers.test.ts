import { describe, expect, test } from 'vitest';
import { GRH_BYTES, type Operation, runTraffic, softwareNic } from '../../src/index.js';
import { jsonLines, runCli } from '../support/process.js';
import { card, contents, pair, payload, pollAll, stepByHand } from './pairs.js';

describe.each([
  ['an extended', true],
  ['a driver', false],
])('%s queue pair', (_, extended) => {
  test.each([0, 1, 1024, 8928])('sends %i bytes, with and without an immediate', async (size) => {
    const { client, server } = pair({ extended, bufferSize: 8928 });
    for (const [id, imm] of [undefined, 0xdead_beef].entries()) {
      client.mr.bytes.set(payload(size, id));
      server.postRecv([server.mr], { id: id + 10 });
      client.qp.postSend([client.mr.range(0, size)], { route: client.route, id, imm });
      expect(await client.cq.next()).toMatchObject({ id, opcode: 'send', qpn: client.qp.number });
      const received = await server.cq.next();
      expect(received).toMatchObject({ id: id + 10, opcode: 'recv', byteLength: size, sourceQpn: client.qp.number });
      expect(received.imm).toBe(imm);
      expect(contents(server, 0, size)).toEqual(payload(size, id));
    }
  });

  test.each([0, 1, 32])('sends %i bytes inline, as they were when posted', (size) => {
    stepByHand();
    const { client, server } = pair({ extended, maxInline: 32 });
    const inline = payload(size);
    server.postRecv();
    client.qp.postSend([], { route: client.route, inline });
    inline.fill(0);
    softwareNic.step();
    expect(server.cq.poll()).toMatchObject({ status: 'success', byteLength: size });
    expect(contents(server, 0, size + 1)).toEqual(Uint8Array.of(...payload(size), 0));
  });

  test('gathers and scatters', async () => {
    const { client, server } = pair({ extended });
    const sent = payload(1024);
    client.mr.bytes.set(sent);
    server.postRecv([server.mr.range(500, 30), server.mr.range(0, 100)]);
    client.qp.postSend([client.mr.range(900, 20), client.mr.range(10, 50)], { route: client.route });
    expect((await server.cq.next()).byteLength).toBe(70);
    expect(contents(server, 500, 30)).toEqual(Uint8Array.of(...sent.subarray(900, 920), ...sent.subarray(10, 20)));
    expect(contents(server, 0, 41)).toEqual(Uint8Array.of(...sent.subarray(20, 60), 0));
  });
});

const SUBSETS = Array.from({ length: 8 }, (_, bits) =>
  (['send', 'sendImm', 'read'] as Operation[]).filter((_, bit) => (bits >> bit) & 1),
);

test.each(SUBSETS.map((operations) => [operations]))('created with %j, it runs those alone', async (operations) => {
  const { client, server } = pair({ operations });
  const basics = { route: client.route, data: [client.mr] };
  const requests = {
    send: { op: 'send', ...basics },
    sendImm: { op: 'send', imm: 1, ...basics },
    read: { op: 'read', remote: client.remote, ...basics },
    write: { op: 'write', remote: client.remote, ...basics },
    writeImm: { op: 'write', imm: 1, remote: client.remote, ...basics },
  } as const;
  for (const [seed, [name, request]] of Object.entries(requests).entries()) {
    if (!operations.includes(name as Operation)) {
      expect(() => client.qp.post([request])).toThrow(`created without ${name}`);
      continue;
    }
    const [source, target] = name === 'read' ? [server, client] : [client, server];
    source.mr.bytes.set(payload(1024, seed));
    if (name !== 'read') server.postRecv();
    client.qp.post([request]);
    await client.cq.next();
    expect(contents(target)).toEqual(payload(1024, seed));
  }
});

test('a read of several megabytes arrives whole', async () => {
  const size = 3 * 2 ** 20 + 5;
  const { client, server } = pair({ operations: ['read'], bufferSize: size });
  server.mr.bytes.set(payload(size));
  client.qp.post([{ op: 'read', data: [client.mr], remote: client.remote, route: client.route }]);
  await client.cq.next();
  expect(Buffer.compare(client.mr.bytes, payload(size))).toBe(0);
});

test('eight queue pairs on one completion queue each send to all eight', () => {
  stepByHand();
  const device = card();
  const pd = device.allocPd();
  const cq = device.createCq({ size: 128 });
  const ah = pd.createAh({ gid: device.queryGid(1, 0)?.gid });
  const qps = Array.from({ length: 8 }, () => pd.createQp({ sendCq: cq, maxInline: 8, signalAll: true }));
  const inbox = pd.allocMr(64 * 8);
  const letter = (from: number, to: number) => new Uint8Array(Uint32Array.of(from, to).buffer);
  for (const qp of qps) qp.connect(undefined, { qkey: 7 });
  for (let id = 0; id < 64; id++) qps[id % 8].postRecv([inbox.range(8 * id, 8)], { id });
  for (const from of qps) {
    for (const { number } of qps) {
      from.postSend([], { inline: letter(from.number, number), route: { ah, remoteQpn: number, qkey: 7 } });
    }
  }
  softwareNic.step();
  const completions = pollAll(cq);
  expect(completions.map(({ status }) => status)).toEqual(Array(128).fill('success'));
  const receives = completions.filter(({ queue }) => queue === 'receive');
  expect(new Set(receives.map(({ sourceQpn, qpn }) => `${sourceQpn} ${qpn}`)).size).toBe(64);
  for (const { id, sourceQpn = 0, qpn } of receives) {
    expect(Uint8Array.from(inbox.bytes.subarray(8 * id, 8 * id + 8))).toEqual(letter(sourceQpn, qpn));
  }
});

test('a receive with no buffers takes an empty message', async () => {
  const { client, server } = pair();
  server.postRecv([], { id: 1 });
  server.postRecv([server.mr.range(0, 0)], { id: 2 });
  for (const id of [1, 2]) {
    client.qp.postSend([], { route: client.route, imm: id });
    expect(await server.cq.next()).toMatchObject({ id, imm: id, byteLength: 0 });
  }
});

test('a UD message lands after the room for a header', async () => {
  const { client, server } = pair({ transport: 'ud' });
  client.mr.bytes.set(payload(100));
  server.postRecv();
  client.qp.postSend([client.mr.range(0, 100)], { route: client.route });
  expect(await server.cq.next()).toMatchObject({ byteLength: GRH_BYTES + 100, grh: false });
  expect(contents(server, GRH_BYTES, 100)).toEqual(payload(100));
});

test('the 16-bit counters of the doorbells wrap', async () => {
  const report = await runTraffic({ device: card(), iterations: 66_000, size: 8, depth: 500 });
  expect(report).toMatchObject({ regular: 66_000, mismatches: 0 });
});

test('every wait on a completion channel is woken', async () => {
  const report = await runTraffic({ device: card(), events: true, iterations: 300, depth: 3, timeout: 20_000 });
  expect(report.mismatches).toBe(0);

  stepByHand();
  const { client, server } = pair({ events: true });
  const channel = server.cq.channel as NonNullable<typeof server.cq.channel>;
  const send = () => {
    server.postRecv();
    client.qp.postSend([client.mr], { route: client.route });
    softwareNic.step();
  };
  send();
  expect(channel.poll(), 'it has never been armed').toBeUndefined();
  // The poll overwrites the doorbell before the card has seen the arming.
  server.cq.arm();
  server.cq.poll();
  send();
  expect(channel.poll()).toBe(server.cq);
});

describe('wqekit traffic', () => {
  const traffic = (...args: string[]) => runCli(['traffic', '--device', 'efa_soft0', ...args]);

  test('with no other flag, sends on SRD and says why nothing was raw', async () => {
    const { status, stdout } = await traffic();
    expect(status).toBe(0);
    expect(stdout).toMatch(/efa_soft0 \(simulated\)\n.*1000 x send of 1024 bytes on srd/);
    expect(stdout).toContain('0 raw, 1000 regular (EFA has no call that posts a raw WQE)');
  });

  test('checks shuffled traffic', async () => {
    const { stdout } = await traffic('--op', 'send-imm', '--reorder', '5', '--iterations', '100', '--json');
    expect(jsonLines(stdout).at(-1)).toMatchObject({ simulated: true, raw: 0, regular: 100, mismatches: 0 });
  });

  test.each([
    [['--path', 'mixed'], 3, /EFA has no call that posts a raw WQE/],
    [['--size', '8929'], 2, /at most 8928/],
    [['--transport', 'rc'], 3, /EFA has srd and ud/],
    [['--device', 'mlx5_soft0', '--reorder', '1'], 2, /needs --device efa_soft0/],
  ])('refuses %j', async (args, status, message) => {
    expect(await traffic(...args)).toMatchObject({ status, stderr: expect.stringMatching(message) });
  });
});
