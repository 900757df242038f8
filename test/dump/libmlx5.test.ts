import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parseDump } from '../../src/dump/index.js';
import { runNode, scratchFolder } from '../support/process.js';

const BAD_WRITE = `
  import { openDevice } from 'wqekit';
  const device = openDevice();
  const { client, server } = device.loopback();
  const remote = { address: server.mr.address, rkey: 0xbad00 };
  client.qp.post([{ op: 'write', data: [client.mr], remote, signaled: true }], { validate: false });
  const { explanation } = await client.cq.next().catch((error) => error);
  console.log(JSON.stringify({ qpn: client.qp.number, explanation }));
  device.close();`;

test("the real libmlx5's log of a failure gets the explanation that the library threw", async () => {
  const log = join(scratchFolder(), 'mlx5.log');
  const { stdout, stderr } = await runNode(['--input-type=module', '-e', BAD_WRITE], { env: { MLX5_DEBUG_FILE: log } });
  expect(stderr).toBe('');
  const { qpn, explanation } = JSON.parse(stdout);
  const { status, suspect, checks } = explanation;
  expect(status).toBe('remote access error');
  expect(parseDump(readFileSync(log))).toMatchObject([
    { qpn, wqeOpcode: 0x08, origin: { program: 'libmlx5' }, explanation: { status, suspect, checks } },
  ]);
});
