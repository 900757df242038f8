// UCX, unmodified, on the queues that it makes with firmware commands.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { newestUcx } from '../../support/native.js';
import { jsonLines, scratchFolder } from '../../support/process.js';
import { ucxPerftest } from '../run/client-and-server.js';

const env = { UCX_IB_MLX5_DEVX: 'y' };

/** UCX falls back to verbs without a word, so the trace must show that it did not. */
async function expectDevx(program: string, flags: string, settings: Record<string, string>) {
  const trace = join(scratchFolder(), 'trace.jsonl');
  await ucxPerftest(program, flags, { env: settings, runFlags: ['--trace', trace] });
  const queues = jsonLines(readFileSync(trace, 'utf8')).filter(({ kind }) => kind === 'queue');
  expect(queues.filter(({ devx, state }) => devx && state === 'rts')).not.toEqual([]);
}

describe.each([
  ["Debian's UCX", () => 'ucx_perftest'],
  ["conda-forge's UCX", () => newestUcx('ucx_perftest')],
])('%s with DEVX', (_, program) => {
  describe.each(['rc_mlx5', 'dc_mlx5'])('on %s', (transport) => {
    test.each([
      // With more than one in flight, ucx_perftest writes its end marker into a buffer that the card may be reading.
      'put_bw -D zcopy -s 100000 -O 1',
      'get -D zcopy -s 4096',
      'am_bw -D bcopy -s 2000',
      'fadd',
      'cswap -s 4',
    ])('%s', async (flags) => {
      await expectDevx(program(), `-d mlx5_soft0:1 -x ${transport} -t ${flags}`, env);
    });

    test('put_bw over RoCE', async () => {
      // UCX looks for an IP route to the peer's GID, and the fabric needs none.
      const roce = { ...env, WQEKIT_NIC_LINK: 'ethernet', UCX_IB_ROCE_REACHABILITY_MODE: 'all' };
      await expectDevx(program(), `-d mlx5_soft0:1 -x ${transport} -t put_bw`, roce);
    });
  });
});

// Their fences read through a key that only DEVX makes. UCX_TLS keeps two local processes from using shared memory.
test.each(['ucp_put_bw', 'ucp_get'])("conda-forge's %s needs no setting for the card", async (name) => {
  await expectDevx(newestUcx('ucx_perftest'), `-t ${name}`, { UCX_TLS: 'ib' });
});
