import { describe } from 'vitest';
import type { Device } from '../../src/index.js';
import { expect, test } from '../../src/vitest/index.js';
import { wqe } from '../../src/wqe/index.js';

const buffer = { address: 0x7f00_1000, length: 8, lkey: 0x1234 };
const send = wqe.send({ qpn: 0x1a4, signaled: true, data: [buffer] });
const noDs = send.with({ 'ctrl.ds': 0 });

describe('WQEs', () => {
  test('toBeValidWqe takes a Wqe, bytes or hex, and marks the guilty field', () => {
    for (const form of [send, send.bytes, send.hex]) expect(form).toBeValidWqe();
    expect(noDs).not.toBeValidWqe();
    expect(() => expect(noDs).toBeValidWqe()).toThrow(/to be valid[\s\S]*\n!! +7 .* ds +0\n/);
    expect(() => expect(send).not.toBeValidWqe()).toThrow(/not to be valid/);
  });

  test('a queue pair brings its number and its keys', ({ client: { qp, mr } }) => {
    expect(wqe.send({ qpn: qp.number, data: [mr] })).toBeValidWqe(qp);
    const strange = wqe.send({ qpn: qp.number, data: [{ ...buffer, lkey: mr.lkey ^ 1 }] });
    expect(strange).toBeValidWqe();
    expect(strange).toBreakRule('bad-lkey', qp);
    expect(() => expect(strange).toBeValidWqe(qp)).toThrow(/bad-lkey/);
  });

  test('toBreakRule sees warnings, and refuses a name that is no rule', () => {
    const twoGib = send.with({ 'data.byte_count': 0 });
    expect(twoGib).toBreakRule('zero-byte-count');
    expect(() => expect(send).toBreakRule('zero-byte-count')).toThrow(/to break zero-byte-count/);
    expect(() => expect(send).not.toBreakRule('zero-bytecount')).toThrow(/there is no rule named "zero-bytecount"/);
  });

  test('toEqualWqe names the field and the slip, and shows both', () => {
    expect(send.bytes).toEqualWqe(send);
    const swapped = send.with({ 'data.lkey': 0x3412_0000 });
    expect(() => expect(swapped).toEqualWqe(send)).toThrow(
      /data\[0\].lkey is 0x34120000, and should be 0x1234.*big-endian[\s\S]*\n!! +20 +data\[0\].lkey +0x34120000 +0x1234\n/,
    );
    expect(() => expect(`${send.hex}${'00'.repeat(32)}`).toEqualWqe(send)).toThrow(/64 bytes, and should be 32/);
  });

  test('by meaning, a buffer in two pieces is the same, and an invalid WQE never is', () => {
    const halves = [0, 4].map((offset) => ({ ...buffer, address: buffer.address + offset, length: 4 }));
    const split = wqe.send({ qpn: 0x1a4, signaled: true, data: halves });
    expect(split).not.toEqualWqe(send);
    expect(split).toEqualWqe(send, { by: 'meaning' });
    expect(send.with({ 'ctrl.ds': 3 })).not.toEqualWqe(send, { by: 'meaning' });
  });

  test('a snapshot shows fields', () => {
    expect({ nop: wqe.nop({ qpn: 7 }) }).toMatchInlineSnapshot(`
      {
        "nop": WQE NOP on rc, QP 0x7, index 0, 16 bytes
          ctrl  Control segment
              0  00                       opmod                  0
              1  00 00                    wqe_index              0
              3  00                       opcode                 0 (NOP)
              4  00 00 07                 qpn                    7
              7  01 ..000001              ds                     1
              8  00                       signature              0
              9  00 00                    dci_stream_channel_id  0
             11  00 000.....              fm                     0 (none)
             11  00 ....00..              ce                     0 (onError)
             11  00 ......0.              se                     0
             12  00 00 00 00              imm                    0,
      }
    `);
  });
});

describe('completions', () => {
  test('toCompleteWith compares the members that it is given', async ({ client: { qp, cq, mr, remote } }) => {
    for (const id of [1, 2, 3, 4]) qp.post([{ op: 'write', id, signaled: true, remote, data: [mr] }]);
    await expect(cq).toCompleteWith({ id: 1, opcode: expect.stringContaining('write') });
    await expect(cq.next()).toCompleteWith('success');
    await expect(await cq.next()).toCompleteWith();
    await expect(expect(cq).toCompleteWith({ id: 9 })).rejects.toThrow(/"id": 9.*and got .*"id": 4/);
  });

  test('a failure is explained, unless it was expected', async ({ pair, client }) => {
    const remote = { address: client.remote.address, rkey: client.remote.rkey ^ 1 };
    const post = () => client.qp.post([{ op: 'write', remote, data: [client.mr] }]);
    post();
    await expect(client).toCompleteWith('rem_access_err');
    pair.reset();
    post();
    await expect(expect(client).toCompleteWith()).rejects.toThrow(/got .*rem_access_err[\s\S]*The WQE:/);
  });

  test('silence is explained, and a misspelt status refused', async ({ client }) => {
    await expect(client).not.toCompleteWith({}, { timeout: 1 });
    await expect(expect(client).toCompleteWith({}, { timeout: 1 })).rejects.toThrow(/got none[\s\S]*signalled/);
    await expect(expect(client).not.toCompleteWith('remote_access' as never)).rejects.toThrow(/must be one of/);
  });
});

describe('fixtures', () => {
  const datagrams = test.extend({ pairOptions: { transport: 'ud' }, deviceName: 'mlx5_soft1' });
  let used: Device;

  datagrams('take options', ({ device, client, server }) => {
    used = device;
    expect([device.name, client.qp.transport, server.qp.state]).toEqual(['mlx5_soft1', 'ud', 'rts']);
  });

  test('are closed after the test', () => {
    expect(used.closed).toBe(true);
  });
});
