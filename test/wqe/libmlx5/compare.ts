/** Has the real libmlx5 write random requests into its ring, and expects the same bytes from our builder. */
import { writeFileSync } from 'node:fs';
import fc from 'fast-check';
import { beforeAll, expect, test } from 'vitest';
import { fromHex, toHex } from '../../../src/base/hex.js';
import { decodeWqe, type Transport, validate, Wqe } from '../../../src/wqe/index.js';
import { buildDescription } from '../../../src/wqe/json/description.js';
import { bytesOf } from '../../../src/wqe/validate.js';
import { buildProgram } from '../../support/native.js';
import { jsonLines, mustRun } from '../../support/process.js';
import { type Case, ETH_HEADER_BYTES, receiveLists, sendCases } from './requests.js';

interface Posted {
  overZeros: string;
  overOnes: string;
  index: number;
  qpn: number;
  key: number;
  frame: string;
  dmac?: string;
}

const SEED = 20_260_301;
const MLX5_RATE_OFFSET = 5;

function words(value: unknown, path = ''): string[] {
  if (typeof value !== 'object') return [`${path}=${typeof value === 'boolean' ? Number(value) : value}`];
  return Object.entries(value as object).flatMap(([key, inner]) => words(inner, path ? `${path}.${key}` : key));
}

/** Adds what only the library could know: its counter, its QP number, and its own key and buffers. */
function completed({ description, queue, rate }: Case, posted: Posted) {
  const full = JSON.parse(JSON.stringify({ ...description, qpn: posted.qpn, index: posted.index }));
  if (full.route?.av) full.route.av.staticRate = rate && rate + MLX5_RATE_OFFSET;
  if (full.route?.av?.dmac === '') full.route.av.dmac = posted.dmac;
  if (full.entries) full.key = posted.key;
  if (full.op === 'send' && queue === 'eth' && full.data) {
    full.data[0].address = `0x${(BigInt(posted.frame) + BigInt(ETH_HEADER_BYTES)).toString(16)}`;
  }
  if (full.op === 'memcpy') {
    const theirs = Wqe.from(posted.overZeros);
    full.status = { address: `0x${theirs.get('mmo.address').toString(16)}`, lkey: theirs.get('mmo.lkey') };
  }
  return full;
}

const hexOf = (description: Record<string, unknown>) => toHex(bytesOf(buildDescription(description)));

export function compareWithLibmlx5(runs: number, libraryEnv: () => Record<string, string> = () => ({})) {
  let poster: string;
  beforeAll(async () => {
    poster = await buildProgram(['test/wqe/libmlx5/poster.cpp', 'test/wqe/libmlx5/requests.cpp'], {
      withNic: true,
      compileFlags: ['-O0'],
    });
  });

  async function post(cases: Case[], env: Record<string, string> = {}): Promise<Posted[]> {
    const input = cases.map(({ description, ...how }) => `${words({ ...how, ...description }).join(' ')}\n`).join('');
    const { stdout } = await mustRun([poster], { input, env: { WQEKIT_NIC_MODE: 'stepped', ...libraryEnv(), ...env } });
    const posted = jsonLines(stdout);
    expect(posted).toHaveLength(cases.length);
    return posted;
  }

  test.each(sendCases)('%s has the bytes that libmlx5 writes', async (_, arbitrary) => {
    const cases = fc.sample(arbitrary, { seed: SEED, numRuns: runs });
    for (const [position, posted] of (await post(cases)).entries()) {
      const description = completed(cases[position], posted);
      // We write zeros where libmlx5 writes nothing, so over a zeroed ring no byte needs a mask.
      expect(hexOf(description), JSON.stringify(description)).toBe(posted.overZeros);
      const context = { transport: cases[position].queue as Transport, qpn: posted.qpn, staleBytes: true };
      const errors = decodeWqe(fromHex(posted.overOnes), context).findings.filter(
        ({ severity }) => severity === 'error',
      );
      expect(errors, posted.overOnes).toEqual([]);
    }
  });

  test('signatures are the ones that libmlx5 computes', async () => {
    // Away from the ring's end, past which libmlx5 sums the wrong bytes.
    const cases = sendCases
      .flatMap(([, arbitrary]) => fc.sample(arbitrary, { seed: SEED, numRuns: 3 }))
      .map((each) => ({ ...each, blocksLeft: 16 }));
    for (const [position, posted] of (await post(cases, { MLX5_QP_SIGNATURE: '1' })).entries()) {
      const description = { ...completed(cases[position], posted), signature: true };
      expect(hexOf(description), JSON.stringify(description)).toBe(posted.overZeros);
      expect(
        validate(fromHex(posted.overOnes), { transport: cases[position].queue as Transport, signatures: true }).ok,
      ).toBe(true);
    }
  });

  test.each(['plain', 'signed', 'shared'])('%s receive entries have the bytes that libmlx5 writes', async (kind) => {
    const cases = fc.sample(receiveLists, { seed: SEED, numRuns: runs }).map((data): Case => {
      const description = { op: 'receive', data, ...(kind === 'shared' && { next: 1 }) };
      return { queue: 'rc', api: 'ibv_wr', blocksLeft: 0, rate: 0, description };
    });
    for (const [position, posted] of (
      await post(cases, kind === 'signed' ? { MLX5_QP_SIGNATURE: '1' } : {})
    ).entries()) {
      const signature = kind === 'signed' ? { signature: { qpn: posted.qpn, counter: 0 } } : {};
      const description = { ...cases[position].description, stride: posted.overZeros.length / 2, ...signature };
      expect(hexOf(description), JSON.stringify(description)).toBe(posted.overZeros);
    }
  });

  const captureTo = process.env.WQEKIT_CAPTURE_VECTORS;
  if (captureTo) {
    test(`vectors are written to ${captureTo}`, async () => {
      const named = sendCases.flatMap(([name, arbitrary]) =>
        fc.sample(arbitrary, { seed: SEED + 1, numRuns: 2 }).map((each) => ({ name, each })),
      );
      const rows = (await post(named.map(({ each }) => each))).map((posted, position) => {
        const { name, each } = named[position];
        return {
          name,
          transport: each.queue,
          hex: posted.overZeros,
          request: { version: 1, ...completed(each, posted) },
        };
      });
      writeFileSync(captureTo, rows.map((row) => `${JSON.stringify(row)}\n`).join(''));
    });
  }
}
