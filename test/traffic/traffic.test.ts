import { describe, expect, test } from 'vitest';
import { runTraffic, type TrafficOptions } from '../../src/index.js';
import { endpointOptions, planTraffic } from '../../src/traffic/plan.js';
import { Requester } from '../../src/traffic/requester.js';
import { Responder, type ResponderLink } from '../../src/traffic/responder.js';
import { HEADROOM, slotStride } from '../../src/traffic/workloads/workload.js';
import { testDevice } from '../verbs/support.js';

const PATIENT = { timeout: 30_000 };
const RELIABLE = ['send', 'send-imm', 'write', 'write-imm', 'read', 'compare-swap', 'fetch-add'] as const;
const RAW_ONLY = ['masked-compare-swap', 'masked-fetch-add', 'nop'] as const;
const OPS = {
  rc: [...RELIABLE, ...RAW_ONLY, 'send-inval', 'memcpy', 'bind', 'local-inval', 'key-list', 'key-interleaved'],
  uc: ['send', 'send-imm', 'send-inval', 'write', 'write-imm', 'nop'],
  ud: ['send', 'send-imm', 'nop'],
  xrc: [...RELIABLE, ...RAW_ONLY],
  dci: [...RELIABLE, ...RAW_ONLY, 'memcpy'],
  eth: ['send', 'tso'],
} as const;
const everyPair = Object.entries(OPS).flatMap(([transport, ops]) =>
  ops.map((op) => ({ transport, op }) as TrafficOptions),
);

test('the defaults are 1000 messages of 1024 bytes, raw and ordinary in turn', async () => {
  expect(await runTraffic(PATIENT)).toMatchObject({
    ...{ device: 'mlx5_soft0', simulated: true, op: 'send', transport: 'rc', path: 'mixed' },
    ...{ iterations: 1000, size: 1024, raw: 500, regular: 500, mismatches: 0, payloadsChecked: true },
  });
});

test.each(everyPair)('$op on $transport, on both ports', async (options) => {
  const regular = RAW_ONLY.some((op) => op === options.op) ? 0 : 10;
  // An odd depth, so that each slot is used by both kinds of request.
  const run = { ...PATIENT, ...options, iterations: 21, depth: 5, size: 1400 };
  for (const port of options.transport === 'eth' ? [2] : [1, 2]) {
    expect(await runTraffic({ ...run, port })).toMatchObject({ raw: 21 - regular, regular, mismatches: 0 });
  }
});

test.each<[TrafficOptions, number]>([
  [{ path: 'raw' }, 10],
  [{ path: 'regular', extended: false }, 0],
  [{ size: 0 }, 5],
  [{ size: 1_000_001, op: 'read' }, 5],
  [{ srq: true, events: true, depth: 1 }, 5],
  [{ srq: true, transport: 'xrc' }, 5],
  [{ size: 20, scatterToCqe: true, cqeSize: 128 }, 5],
  [{ gidIndex: 0, mtu: 256, psn: 0xff_fffe }, 5],
])('%j', async (options, raw) => {
  expect(await runTraffic({ ...PATIENT, iterations: 10, ...options })).toMatchObject({ raw, mismatches: 0 });
});

describe('one wrong byte is a mismatch', () => {
  const SPOILED_SLOT = 2;

  // Ops whose payload ends at the requester are spoiled at the source, before they run.
  test.each([
    ...['send', 'send-imm', 'send-inval', 'write', 'write-imm', 'fetch-add', 'key-list'].map((op) => [op, 'after']),
    ...['read', 'compare-swap', 'masked-fetch-add'].map((op) => [op, 'before']),
  ])('%s', async (op, when) => {
    const device = testDevice();
    const plan = planTraffic(device, { ...PATIENT, op, iterations: 12, depth: 4, size: 64 } as TrafficOptions);
    const { client, server } = device.loopback({
      ...endpointOptions(device, plan, 'requester'),
      server: endpointOptions(device, plan, 'responder'),
    });
    const honest = new Responder(server, plan);
    const spoil = (first: number) => {
      if (first === 4) server.mr.bytes[SPOILED_SLOT * slotStride(plan.size) + HEADROOM + plan.size - 1] ^= 1;
    };
    const faulty: ResponderLink = {
      async prepare(burst) {
        const keys = await honest.prepare(burst);
        if (when === 'before') spoil(burst.first);
        return keys;
      },
      check(burst, keys) {
        if (when === 'after') spoil(burst.first);
        return honest.check(burst, keys);
      },
    };
    expect(await new Requester(client, plan).run(faulty)).toMatchObject({ mismatches: 1, firstMismatch: 6 });
  });
});

test('reports progress, stops at an abort, and leaves a given device open', async () => {
  const device = testDevice();
  const controller = new AbortController();
  const seen: number[] = [];
  const onProgress = (done: number) => seen.push(done) === 3 && controller.abort(new Error('enough'));
  await expect(runTraffic({ ...PATIENT, device, depth: 10, onProgress, signal: controller.signal })).rejects.toThrow(
    'enough',
  );
  expect(seen).toEqual([10, 20, 30]);
  expect(device.closed).toBe(false);
});

test.each<[TrafficOptions, RegExp]>([
  [{ op: 'read', transport: 'uc' }, /uc has no read/],
  [{ op: 'nop', path: 'regular' }, /only as a raw WQE/],
  [{ transport: 'ud', size: 4097 }, /MTU of 4096/],
  [{ transport: 'eth', port: 1 }, /needs an Ethernet port/],
  [{ op: 'key-interleaved', size: 12 }, /multiple of 8/],
  [{ size: 2 ** 26, depth: 100 }, /depth must be a whole number from 1 to 3/],
  [{ port: 2, gidIndex: 7 }, /GID/],
])('%j is refused', async (options, message) => {
  await expect(runTraffic(options)).rejects.toThrow(message);
});
