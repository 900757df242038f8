import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { describeFailure, explainFailure } from '../../src/causes/causes.js';
import { knownCauses } from '../../src/causes/table.js';
import { explain } from '../../src/dump/index.js';
import { bytesOf, errorCqe, libmlx5, mlx5eCqe, mlx5eWqe, read, SEND, WQE_FORMATS, WRITE } from './logs.js';

describe('a cause', () => {
  const causes = (hardwareSyndrome?: number, side?: 'send' | 'receive') =>
    explainFailure({ syndrome: 2, vendorSyndrome: 0x68, hardwareSyndrome, side }).causes;

  test('hangs on all three codes', () => {
    expect(causes(0x86)).toMatchObject([
      { text: expect.stringContaining('UMR'), certainty: 'confirmed', match: 'exact' },
    ]);
    expect(causes(0x01)).toMatchObject([{ text: expect.stringContaining('no control segment'), match: 'exact' }]);
    expect(causes(0x44)).toMatchObject([{ certainty: 'seen' }]);
    expect(causes(0x86, 'receive')).toEqual([]);
  });

  test('is only a candidate when the log lacks the hardware syndrome', () => {
    expect(causes().filter(({ certainty }) => certainty === 'confirmed')).toMatchObject([
      { match: 'partial' },
      { match: 'partial' },
    ]);
    expect(describeFailure({ syndrome: 6, vendorSyndrome: 0x78 })).not.toContain('Known cause');
  });

  test('is unknown when no report has the codes', () => {
    for (const codes of [
      { syndrome: 4, vendorSyndrome: 0x52, hardwareSyndrome: 0x11 },
      { syndrome: 0x13, vendorSyndrome: 0x52 },
      { syndrome: 0x77 },
    ]) {
      expect(describeFailure(codes)).toContain('Cause: unknown');
    }
  });

  test('is not offered when the log rules it out', () => {
    const offered = (wqeOpcode: number) => describeFailure({ syndrome: 2, vendorSyndrome: 0x68, wqeOpcode });
    expect(offered(0x25)).toContain("a UMR's translation size");
    expect(offered(0x14)).not.toContain('UMR');
  });

  test('is first of all a mismatch of MTUs, where that can be it', () => {
    const firstCheck = (wqeOpcode: number) => explainFailure({ syndrome: 0x12, wqeOpcode }).checks[0];
    expect(firstCheck(0x08)).toContain('Compare the MTUs');
    expect(firstCheck(0x11)).toContain('alignment');
  });

  test('is listed in the manual, with its source', () => {
    const manual = readFileSync(new URL('../../docs/reference/logs.md', import.meta.url), 'utf8');
    for (const { text, source } of knownCauses)
      expect(
        manual.split('\n').find((line) => line.includes(`| ${text} |`)),
        text,
      ).toContain(source);
  });
});

test.each([
  [4, 'local', 'this host (node17)'],
  [0x13, 'peer', 'the peer (192.0.2.14)'],
  [0x15, 'path', 'the peer (192.0.2.14) first'],
  [5, 'earlier', 'the first error before this one'],
])('syndrome %i points at the %s side', (syndrome, suspect, start) => {
  const explanation = explainFailure({ syndrome, host: 'node17', peer: '192.0.2.14' });
  expect(explanation.suspect).toBe(suspect);
  expect(explanation.lookAt.startsWith(start)).toBe(true);
});

test('a length error means another thing on the receive queue', () => {
  const [sender, receiver] = [13, 14].map((opcode) =>
    explain(read(libmlx5(errorCqe({ opcode, syndrome: 1 }))).entries[0]),
  );
  expect(sender).toMatch(/^Local length error on the send queue/);
  expect(receiver).toMatch(/^Local length error on the receive queue.*longer than the receive buffer/s);
});

describe('a CQE and its WQE', () => {
  const queue = { qpn: 0x12f7, wqeCounter: 0x431, vendorSyndrome: 0x68 };
  const join = (codes: object, wqe: string) =>
    read([...mlx5eCqe(errorCqe({ ...queue, ...codes })), ...mlx5eWqe(bytesOf(wqe), 0x31)]).entries;
  const guiltyFields = ([cqe]: ReturnType<typeof join>) =>
    'wqe' in cqe ? cqe.wqe?.findings.map(({ field }) => field) : undefined;
  const withoutHeader = `0004310a 0012f703 00000008 00000000 ${'00'.repeat(16)} 00000042 00041000 00000002 7c41a000 ${'00'.repeat(16)}`;

  test('show a missing inline header, but only with the codes that mean it', () => {
    const entries = join({ syndrome: 1, hardwareSyndrome: 0x60, wqeOpcode: 0x0a }, withoutHeader);
    expect(guiltyFields(entries)).toEqual(['eth.inline_hdr_sz']);
    expect(explain(entries[0])).toMatch(/Guilty bytes +byte 28 \(eth.inline_hdr_sz\) of the WQE at line 6/);
    expect(entries[1]).toMatchObject({ transport: 'eth', findings: [{ offset: 28 }] });
    expect(entries[1]).not.toHaveProperty('transportGuessed');
    expect(guiltyFields(join({ syndrome: 4, vendorSyndrome: 0x51 }, withoutHeader))).toEqual([]);
  });

  test('show an unaligned translation list', () => {
    const umr = `00043125 0012f70c 00000000 00051100 90000000 00030000 00000000 20000000 ${'00'.repeat(160)}`;
    expect(guiltyFields(join({ syndrome: 2, hardwareSyndrome: 0x86, wqeOpcode: 0x25 }, umr))).toEqual([
      'umr.klm_octowords',
    ]);
  });

  test('show a slot that something else was written over', () => {
    const pageAddresses = '00000001 7c41a002 '.repeat(8);
    expect(guiltyFields(join({ syndrome: 2, hardwareSyndrome: 1 }, pageAddresses))).toEqual(
      expect.arrayContaining(['ctrl.qpn', 'ctrl.wqe_index']),
    );
  });

  test("are joined by QP and index in libmlx5's debug output", () => {
    const dump = WQE_FORMATS['libmlx5, debug'];
    const { entries } = read([...dump(WRITE), ...dump(SEND), ...libmlx5(errorCqe()), ...libmlx5(errorCqe({ qpn: 9 }))]);
    expect(entries[2]).toMatchObject({ wqe: { origin: { line: 1 }, findings: [] } });
    expect(entries[3]).not.toHaveProperty('wqe');
  });

  test('are not joined when the slot is another', () => {
    expect(join({ wqeCounter: 0x432 }, withoutHeader)[0]).not.toHaveProperty('wqe');
  });
});

test("a log's control characters do not reach the terminal", () => {
  const line =
    'NCCL WARN NET/IB : Got completion from peer \x9b2J\x1b]0;title\x07\u202eevil\x08<1> with error 12, opcode 0, len 0, vendor err 129';
  expect(explain(read([line]).entries[0])).toContain('the peer (2Jevil)');
});
