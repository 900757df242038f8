import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, describe, expect, test } from 'vitest';
import { mustRun, runProgram, scratchFolder } from '../support/process.js';
import { buildScenarios, scenarios } from './scenarios.js';

let program: string;
beforeAll(async () => {
  program = await buildScenarios();
});

describe('beneath libmlx5, the software NIC', () => {
  test.each(scenarios)('%s', async (name) => {
    const { status, signal, stderr } = await runProgram([program, name]);
    expect({ status, signal }, stderr).toEqual({ status: 0, signal: null });
  });

  test('uses under 1% of a core when idle', async () => {
    const { stdout } = await mustRun([program, 'measure_idle_load']);
    expect(Number.parseFloat(stdout)).toBeLessThan(0.01);
  });

  test('says that importing into another process is not modelled', async () => {
    const { stderr } = await mustRun([program, 'gives_a_forked_child_a_device_of_its_own']);
    expect(stderr).toContain('not modelled');
  });

  test('names a setting that it cannot use', async () => {
    const { stderr } = await runProgram([program, 'drops_silently_on_uc'], { env: { WQEKIT_NIC_CARDS: 'mlx5_0' } });
    expect(stderr).toContain('cannot use WQEKIT_NIC_CARDS=mlx5_0');
  });
});

describe('a large send of 2,501 bytes with an MSS of 1,000', () => {
  const IP = 14;
  const TCP = 34;
  const PAYLOAD = 54;

  async function send(env = {}) {
    const { stdout } = await mustRun([program, 'measure_frames_of_a_large_send'], { env });
    return stdout
      .trim()
      .split('\n')
      .map((line) => Buffer.from(line, 'hex'));
  }

  /** Bytes that hold their own Internet checksum are a multiple of 0xffff, read as one number (RFC 1071). */
  function sumsToZero(...parts: Uint8Array[]) {
    const bytes = Buffer.concat(parts);
    return BigInt(`0x${bytes.toString('hex')}${bytes.length % 2 ? '00' : ''}`) % 0xffffn === 0n;
  }

  test('becomes three valid TCP segments', async () => {
    const frames = await send();
    expect(frames.map((frame) => frame.readUInt16BE(IP + 2))).toEqual([1040, 1040, 541]);
    expect(frames.map((frame) => frame.readUInt16BE(IP + 4))).toEqual([0x1000, 0x1001, 0x1002]);
    expect(frames.map((frame) => frame.readUInt32BE(TCP + 4))).toEqual([0xfffffc00, 0xffffffe8, 0x3d0]);
    // CWR only on the first, PSH and FIN only on the last.
    expect(frames.map((frame) => frame[TCP + 13])).toEqual([0x90, 0x10, 0x19]);
    const payload = Buffer.concat(frames.map((frame) => frame.subarray(PAYLOAD)));
    expect([...payload]).toEqual(Array.from({ length: 2501 }, (_, index) => 1 + (index % 251)));
    for (const frame of frames) {
      const length = frame.length - TCP;
      expect(sumsToZero(frame.subarray(IP, TCP))).toBe(true);
      expect(sumsToZero(Uint8Array.of(0, 6, length >> 8, length), frame.subarray(IP + 12))).toBe(true);
    }
  });

  test('becomes three valid TCP segments over IPv6', async () => {
    const frames = await send({ OVER_IPV6: '1' });
    const lengths = frames.map((frame) => frame.readUInt16BE(IP + 4));
    expect(lengths).toEqual([1020, 1020, 521]);
    for (const [index, length] of lengths.entries()) {
      expect(sumsToZero(Uint8Array.of(0, 6, length >> 8, length), frames[index].subarray(IP + 8))).toBe(true);
    }
  });

  test('is written to a pcap file', async () => {
    const path = join(scratchFolder(), 'frames.pcap');
    const frames = await send({ WQEKIT_NIC_PCAP: path });
    const file = readFileSync(path);
    expect(file.subarray(0, 24).toString('hex')).toBe('d4c3b2a10200040000000000000000000000040001000000');
    let offset = 24;
    for (const frame of frames) {
      expect([file.readUInt32LE(offset + 8), file.readUInt32LE(offset + 12)]).toEqual([frame.length, frame.length]);
      expect(file.subarray(offset + 16, offset + 16 + frame.length)).toEqual(frame);
      offset += 16 + frame.length;
    }
    expect(offset).toBe(file.length);
  });
});
