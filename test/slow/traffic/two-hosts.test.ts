import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { parseAddress } from '../../../src/traffic/two-hosts/address.js';
import { Meter } from '../../../src/traffic/two-hosts/meter.js';
import { start } from '../../run/support.js';
import { cliPath, jsonLines, runCli } from '../../support/process.js';

const TOKEN = 'a token for tests';
const env = { WQEKIT_TOKEN: TOKEN };
const traffic = [process.execPath, cliPath, 'traffic'];
const ENDLESS = ['--iterations', '1000000000'];

async function listen(flags: string[] = [], variables: Record<string, string | undefined> = env) {
  const listener = start([...traffic, '--listen', '0', ...flags], variables);
  const [, port] = await listener.printed(/listening on 127\.0\.0\.1:(\d+)\n/);
  return { ...listener, port };
}

async function serve(onCall: (socket: Socket) => void): Promise<string> {
  const server = createServer((socket) => onCall(socket.on('error', () => {}))).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return `${(server.address() as AddressInfo).port}`;
}

/** Stands between the two sides, and keeps what they say. `change` may alter what the connector says. */
async function relay(listenerPort: string, change = (text: string) => text) {
  const heard = { text: '' };
  const port = await serve((near) => {
    const far = connect(Number(listenerPort), '127.0.0.1').on('error', () => {});
    for (const [from, to, edit] of [
      [near, far, change],
      [far, near, String],
    ] as const) {
      from.setNoDelay().on('close', () => to.end());
      from.on('data', (bytes) => {
        heard.text += bytes;
        to.write(edit(`${bytes}`));
      });
    }
  });
  return { port, heard };
}

test('two processes run mixed traffic, with a token that the listener makes up', async () => {
  const listener = await listen(['--json'], { WQEKIT_TOKEN: undefined });
  const [, token] = await listener.printed(/WQEKIT_TOKEN=([\da-f]{32})\n/);
  const { port, heard } = await relay(listener.port);
  const connector = await runCli(['traffic', '--connect', port, '--token', token, '--iterations', '200', '--json']);
  expect(connector).toMatchObject({ status: 0, stderr: '' });
  const [report] = jsonLines(connector.stdout);
  expect(report).toMatchObject({ simulated: true, raw: 100, regular: 100, mismatches: 0, payloadsChecked: true });
  expect(report.latencyMicroseconds.p50).toBeGreaterThan(0);
  const { status, stdout } = await listener.ended;
  expect([status, jsonLines(stdout)]).toEqual([0, [report]]);
  expect(heard.text).toContain('rkey');
  expect(heard.text).not.toContain(token);
});

test('a payload that goes astray is a mismatch on both sides', async () => {
  const listener = await listen();
  // The listener then expects other rounds' bytes than it was sent.
  const { port } = await relay(listener.port, (text) =>
    text.replace('"check","burst":{"first":16', '"check","burst":{"first":17'),
  );
  const connector = await runCli(['traffic', '--connect', port, '--op', 'write', '--iterations', '48'], { env });
  for (const result of [connector, await listener.ended]) {
    expect(result).toMatchObject({ status: 1, stdout: expect.stringMatching(/^mismatches +16 /m) });
    expect(result.stdout).toMatch(/^rate +\d+ messages\/s.*\nlatency +min .* p99 /m);
  }
});

test('callers without the token learn nothing, and the listener waits on', async () => {
  const listener = await listen();
  const silent = connect(Number(listener.port), '127.0.0.1').on('error', () => {});
  onTestFinished(() => void silent.destroy());
  for (const garbage of [
    'GET / HTTP/1.1\r\n\r\n',
    '{"type":"prepare","burst":{"first":0,"count":1}}\n',
    'x'.repeat(100_000),
  ]) {
    const caller = connect(Number(listener.port), '127.0.0.1').on('error', () => {});
    caller.resume().write(garbage);
    await new Promise((resolve) => caller.on('close', resolve));
  }
  const { port, heard } = await relay(listener.port);
  const wrong = await runCli(['traffic', '--connect', port, '--token', 'wrong']);
  expect(wrong).toMatchObject({ status: 2, stderr: expect.stringContaining('has the wrong token') });
  expect(jsonLines(heard.text).map(({ type }) => type)).toEqual(['wqekit-traffic', 'proof', 'error']);

  expect((await runCli(['traffic', '--connect', listener.port, '--iterations', '1'], { env })).status).toBe(0);
  const { status, stderr } = await listener.ended;
  expect(status).toBe(0);
  for (const reason of ['does not speak', 'out of turn', 'sent more than', 'has the wrong token'])
    expect(stderr).toContain(reason);
});

test('a listener without the token gets no keys', async () => {
  let heard = '';
  const zeros = '0'.repeat(64);
  const port = await serve((socket) => {
    socket.on('data', (bytes) => {
      heard += bytes;
    });
    socket.write(`{"type":"wqekit-traffic","version":1,"nonce":"${zeros}"}\n{"type":"welcome","proof":"${zeros}"}\n`);
  });
  const result = await runCli(['traffic', '--connect', port], { env });
  expect(result).toMatchObject({ status: 2, stderr: 'wqekit: the listener does not know the token\n' });
  expect(heard).not.toContain('rkey');
});

test.each([
  [
    ['--size', '64', '--op', 'read'],
    '--op is read on the listener and send on the connector; --size is 64 on the listener and 1024 on',
  ],
  [['--port', '2'], "the listener's port is ethernet and the connector's is infiniband"],
])('options that differ are an error on both sides: %j', async (flags, message) => {
  const listener = await listen(flags);
  for (const result of [await runCli(['traffic', '--connect', listener.port], { env }), await listener.ended]) {
    expect(result).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  }
});

test.each(['listener', 'connector'] as const)('the death of the %s is a clear error', async (victim) => {
  const listener = await listen();
  const { port, heard } = await relay(listener.port);
  const connector = start([...traffic, '--connect', port, ...ENDLESS], env);
  await expect.poll(() => heard.text, { timeout: 30_000 }).toContain('"checked"');
  const [dead, survivor] = victim === 'listener' ? [listener, connector] : [connector, listener];
  dead.child.kill('SIGKILL');
  expect(await survivor.ended).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('went away before the run was over'),
  });
});

test('every wait ends', async () => {
  const silentPort = await serve(() => {});
  const [silence, nobody] = await Promise.all([
    runCli(['traffic', '--connect', silentPort, '--timeout', '400'], { env }),
    runCli(['traffic', '--listen', '0', '--wait', '1'], { env }),
  ]);
  expect(silence).toMatchObject({ status: 3, stderr: expect.stringContaining('has said nothing for 1200 ms') });
  expect(nobody).toMatchObject({
    status: 3,
    stderr: expect.stringContaining('no peer with the token connected in 1 s'),
  });
});

test.each([
  ['', '127.0.0.1', 18600],
  ['7000', '127.0.0.1', 7000],
  ['node-2.example', 'node-2.example', 18600],
  ['192.0.2.1:7000', '192.0.2.1', 7000],
  ['::1', '::1', 18600],
  ['[::1]:7000', '::1', 7000],
])('the address %j is read', (text, host, port) => {
  expect(parseAddress(text)).toEqual({ host, port });
});

test.each(['70000', 'host:port', 'a b'])('the address %j is refused', (text) => {
  expect(() => parseAddress(text)).toThrow('is not HOST, PORT or HOST:PORT');
});

test('the meter leaves out the time between bursts', () => {
  let now = 0;
  const meter = new Meter(() => now);
  for (let burst = 1; burst <= 100; burst++) {
    now += 1000;
    meter.posting();
    now += burst;
    meter.completed();
  }
  const { messagesPerSecond, bytesPerSecond, latencyMicroseconds } = meter.measures(100, 10);
  expect([messagesPerSecond, bytesPerSecond]).toEqual([100_000 / 5050, (100_000 / 5050) * 10]);
  const milliseconds = Object.values(latencyMicroseconds).map((value) => Math.round(value / 1000));
  expect(milliseconds).toEqual([1, 50, 90, 99, 100, 100]);
});
