import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { rules, wqe } from '../../src/wqe/index.js';
import { jsonLines, runCli, scratchFolder } from '../support/process.js';
import { bind, buffer, qpn, send, times, zeros } from './rules/case.js';
import { vectors, vectorsPath } from './samples.js';

const rulesIn = (stdout: string) => jsonLines(stdout).map(({ findings }) => findings.map(({ rule }) => rule));
const hexLines = vectors.map(({ hex }) => `${hex}\n`).join('');

test('every captured vector passes check, and survives decode | encode', async () => {
  const checked = await runCli(['check', '--json', vectorsPath]);
  expect(checked.status).toBe(0);
  const decoded = await runCli(['decode', '--json', vectorsPath]);
  expect(decoded.stdout).toBe(checked.stdout);
  const input = jsonLines(decoded.stdout)
    .map((entry) => JSON.stringify({ ...entry, hex: '00' }))
    .join('\n');
  expect(await runCli(['encode'], { input })).toMatchObject({ status: 0, stdout: hexLines });
});

test('encode builds descriptions, as hex or as C', async () => {
  const input = vectors.map(({ request }) => JSON.stringify(request)).join('\n');
  expect((await runCli(['encode', '-'], { input })).stdout).toBe(hexLines);
  const { stdout } = await runCli(['encode', '--format', 'c'], { input: '{"op":"nop","qpn":1}\n{"op":"nop","qpn":2}' });
  expect(stdout).toMatch(/^static const unsigned char wqe0\[16\] = \{\n\t0x00, .* 0x01, 0x01, .*\n\};\n.*wqe1\[16\]/);
});

test('encode stops at a malformed line with its number, the field and the reason', async () => {
  const { status, stderr } = await runCli(['encode'], { input: '{"op":"nop","qpn":1}\n\n{"op":"nop","qpn":16777216}' });
  expect([status, stderr]).toEqual([
    2,
    'wqekit: standard input, line 3: qpn must be a whole number from 0 to 0xffffff, not 16777216\n',
  ]);
});

test('check fails on an error where decode does not, and a context file brings its rules', async () => {
  const input = JSON.stringify(send.with({ 'data.lkey': 0x3412_0000 }));
  const withContext = ['--context', 'test/wqe/fixtures/context-v1.json'];
  expect((await runCli(['check'], { input })).status).toBe(0);
  const checked = await runCli(['check', ...withContext], { input });
  expect([checked.status, checked.stdout]).toEqual([1, expect.stringMatching(/bad-lkey at byte 20 .*htobe32/)]);
  const decoded = await runCli(['decode', ...withContext], { input });
  expect([decoded.status, decoded.stdout]).toEqual([0, expect.stringMatching(/^!! +20 +34 12 00 00 +lkey/m)]);
});

test('check follows a sequence only when asked to', async () => {
  const input = [bind, send.with({ 'data.lkey': 0xab01 })].map((each) => JSON.stringify(each)).join('\n');
  expect(rulesIn((await runCli(['check', '--json'], { input })).stdout)).toEqual([[], []]);
  expect(rulesIn((await runCli(['check', '--json', '--sequence'], { input })).stdout)).toEqual([
    [],
    ['missing-umr-fence'],
  ]);
});

test('a binary ring is read oldest first, across its end', async () => {
  const wrapping = wqe.send({ qpn, index: 3, signaled: true, data: times(5, buffer) });
  const next = send.with({ 'ctrl.index': 5 });
  const ring = zeros(256);
  ring.set(wrapping.bytes.subarray(0, 64), 192);
  ring.set(wrapping.bytes.subarray(64), 0);
  ring.set(next.bytes, 64);
  const file = join(scratchFolder(), 'ring.bin');
  writeFileSync(file, ring);
  for (const flags of [['--as', 'ring'], []]) {
    const { status, stdout } = await runCli(['check', '--json', ...flags, file]);
    expect([status, jsonLines(stdout).map(({ hex }) => hex)]).toEqual([0, [wrapping.hex, next.hex]]);
  }
});

test('rules lists each rule with its source, evidence and completion', async () => {
  const listed = jsonLines((await runCli(['rules', '--json'])).stdout);
  expect(listed).toMatchObject(rules);
  expect(listed.find(({ name }) => name === 'bad-lkey')).toMatchObject({
    id: 'D5',
    completion: 'loc_prot_err',
    syndrome: 4,
    completionEvidence: 'public report',
  });
  expect((await runCli(['rules', 'a1'])).stdout).toMatch(/^atomic-misaligned .*rem_inv_req_err, syndrome 0x12/s);
  expect((await runCli(['rules', 'nonesuch'])).status).toBe(2);
});
