// fixtures/finding-v1.json was made by a build with a planted bug, so this build no longer shows it.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { toHex } from '../../src/base/hex.js';
import type { FuzzCase } from '../../src/fuzz/cases/case.js';
import { Keys, CLIENT_QPN as qpn, within } from '../../src/fuzz/cases/testbed.js';
import { shrink } from '../../src/fuzz/findings/shrink.js';
import { explainFinding, findingToC, parseFinding, replay } from '../../src/fuzz/index.js';
import { compilerCommand } from '../../src/setup/compiler.js';
import { Opcode, Wqe, wqe } from '../../src/wqe/index.js';
import { mustRun, runCli, scratchFolder } from '../support/process.js';
import { caseOf, savedFinding, savedFindingPath } from './support.js';

const withCase = (changes: object) => ({ ...savedFinding, case: { ...savedFinding.case, ...changes } });

test('a version 1 finding explains itself, and replays in a new process', async () => {
  const { status, stdout } = await runCli(['fuzz', 'replay', savedFindingPath]);
  expect(status).toBe(0);
  expect(stdout).toMatch(
    /Key 0x5ce\w+ \(\w+\): region[\s\S]*Predicted status: \w+_err[\s\S]*!! .*key[\s\S]*It no longer happens/,
  );
});

test('a case that is not modelled is not called agreed', async () => {
  const steps = [{ hex: wqe.nop({ qpn }).with({ 'ctrl.fm': 7 }).hex, via: 'raw' }];
  expect(await replay(withCase({ steps }))).toEqual({ outcome: 'notModelled' });
});

test('a finding reads the same however it was saved', async () => {
  const text = readFileSync(savedFindingPath, 'utf8');
  const input = Buffer.from(`\ufeffMy finding\n\n~~~json\n${text}~~~\n`.replaceAll('\n', '\r\n'), 'utf16le');
  expect((await runCli(['fuzz', 'show'], { input })).stdout).toBe(`${explainFinding(parseFinding(text))}\n`);
});

test('its C export compiles to the same bytes, whatever text the file holds', async () => {
  const hostile = { ...savedFinding, detail: '*/ #error\n\u001b[2J /* \\' };
  const path = join(scratchFolder(), 'finding.cpp');
  const main = 'int main() { for (unsigned char byte : wqe_1) printf("%02x", byte); }';
  writeFileSync(path, `#include <stdio.h>\n${findingToC(hostile)}\n${main}\n`);
  await mustRun([...compilerCommand(), '-Wall', '-Werror', path, '-o', `${path}.out`]);
  expect((await mustRun([`${path}.out`])).stdout).toBe(savedFinding.case.steps[0].hex);
  expect(explainFinding(hostile)).not.toContain('\u001b');
});

test.each([
  ['{"format":', /not JSON/],
  [{ hex: '00' }, /not a wqekit-finding file/],
  [{ ...savedFinding, version: 2 }, /is version 2/],
  [{ ...savedFinding, id: '../../x' }, /id is wrong/],
  [withCase({ steps: [] }), /case.steps is wrong/],
  [withCase({ steps: [{ hex: 'abc', via: 'raw' }] }), /whole octowords/],
  [withCase({ steps: [{ hex: wqe.nop({ qpn }).hex, via: 'ordinary' }] }), /no request that libmlx5 builds/],
  [withCase({ transport: 'dci', peer: 'down' }), /only an rc or uc peer/],
])('a bad finding is refused (%#)', (source, message) => {
  expect(() => parseFinding(source)).toThrow(message);
});

test('shrinking keeps only what the failure needs', async () => {
  const remote = within(Keys.remote, 0, 1);
  const data = [40, 100, 9].map((length) => within(Keys.source, 0, length));
  const noisy = wqe.write({ qpn, remote, data, imm: 77, fence: true, inline: new Uint8Array(20) });
  const start = caseOf([wqe.nop({ qpn }), noisy, wqe.send({ qpn })], { blocksToRingEnd: 2, receive: 'split' });
  const hasLongPointer = ({ steps }: FuzzCase) =>
    steps.some(
      ({ bytes }) =>
        Wqe.from(bytes).opcode === Opcode.RDMA_WRITE_IMM &&
        /000000(64|32)005ce040/.test(toHex(bytes)) &&
        toHex(bytes).includes('005ce240'),
    );
  const shrunk = await shrink(start, async (candidate) => hasLongPointer(candidate), 100);
  const smallest = wqe.write({ qpn, remote, data: [within(Keys.source, 0, 50)], imm: 0, signaled: true });
  expect(shrunk).toEqual(caseOf([smallest]));
});
