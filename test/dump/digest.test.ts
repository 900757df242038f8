// What a person is shown of a log, and in which order.
import { describe, expect, test } from 'vitest';
import { Digest } from '../../src/dump/digest.js';
import { explainItem } from '../../src/dump/explain.js';
import { parseDump } from '../../src/dump/index.js';

function shown(lines: string[]) {
  const digest = new Digest();
  const items = parseDump(lines.join('\n'), { all: true }).flatMap((entry) => digest.add(entry));
  return [...items, ...digest.end()].map((item) => explainItem(item));
}

const nccl = (host: number, text: string, time = '') => `${time}gpu${host}:10:20 [0] NCCL WARN NET/IB : ${text}`;
const failed = (host: number, peer: number, status = 12, time = '') =>
  nccl(
    host,
    `Got completion from peer 192.0.2.${peer}<1> with status=${status} opcode=0 len=0 vendor err 129 (Send) localGid ::ffff:192.0.2.${host}`,
    time,
  );

test('an event leads the flushes that it caused, and a routine one leads nothing', () => {
  const headlines = shown([
    nccl(1, 'mlx5_0:1 Got async event : GID table change'),
    failed(1, 2, 5),
    nccl(1, 'mlx5_0:1 Got async event : local access violation work queue error'),
    failed(1, 2, 5),
  ]).map((text) => text.split('\n')[0]);
  expect(headlines).toEqual([
    'Asynchronous event: local access violation work queue error',
    '2 flushed requests (line 2, line 4)',
    '1 routine event: GID table change (line 1)',
  ]);
});

test('thousands of repeats do not bury a different error', () => {
  const texts = shown([...Array(2500).fill(failed(1, 2)), failed(1, 2, 10)]);
  expect(texts).toHaveLength(8);
  expect(texts[6]).toMatch(/^Remote access error/);
  expect(texts[7]).toMatch(/^The error of line 1 2494 more times/);
});

describe("a job's summary", () => {
  const summary = (lines: string[]) => shown(lines).at(-1);

  test('names who failed first by the clock, not by the order of lines or by a flush', () => {
    const at = (second: number) => `[2026-01-05 10:11:${second}] `;
    expect(summary([failed(1, 9, 5, at(10)), failed(2, 9, 12, at(15)), failed(3, 9, 12, at(12))])).toMatch(
      /^Failures on 3 hosts\n +First +gpu3 \(line 3, /,
    );
  });

  test("does not take a host's name and process for a time", () => {
    expect(summary([failed(12, 9), failed(11, 9)])).toMatch(/First +gpu12 \(line 1\)/);
  });

  test('names the host that the failures share, also when it is silent', () => {
    expect(summary([failed(1, 9), failed(2, 9), failed(3, 9)])).toContain('at 192.0.2.9, which reports nothing');
    expect(summary([failed(1, 9), failed(2, 9), failed(9, 3)])).toContain('has one end at gpu9');
  });

  test('names the link, or says that there is none', () => {
    expect(summary([failed(1, 2), failed(2, 1)])).toContain('between gpu1 and gpu2');
    expect(summary([failed(1, 2), failed(3, 4), failed(5, 6)])).toContain('No host is part of most failures');
  });

  test('is not given for one process', () => {
    expect(summary([failed(1, 2), failed(1, 3)])).not.toContain('Failures on');
  });
});
