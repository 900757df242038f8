import { expect } from 'vitest';
import type { EncoderFinding } from '../../../src/fuzz/index.js';

/** For each bug of the example encoders: what a finding must say, and how many pieces its shrunk request may have. */
export const plantedBugs = {
  'inline-rounding': [/align\(4 \+ n, 16\)/, 1],
  'inline-limit': [/inline\[0\].data is .*828 bytes.*829 bytes/, 1],
  'inline-length-byte': [/header of inline\[0\] is 0x800000\w\w, and should be 0x800001/, 1],
  'empty-buffer': [/byte_count of 0 means 2 GiB/, 1],
  'two-gib': [/2\^31|2 GiB/, 1],
  'lkey-byte-order': [/data\[0\].lkey is 0x1000000, and should be 1.*big-endian/, 1],
  'rkey-byte-order': [/raddr.rkey is 0x1000000, and should be 1.*big-endian/, 0],
  'imm-byte-order': [/ctrl.imm is 0x1000000, and should be 1.*big-endian/, 0],
  'address-as-number': [/addr is 0x\w+, and should be 0x\w+/, 1],
  'address-32-bits': [/addr is 0, and should be 0x100000000.*cut to 32 bits/, 1],
  'index-into-opmod': [/ctrl.opmod is 0xff.*16 bits/, 0],
  'ds-without-control': [/ds is 0/, 0],
  'ds-in-blocks': [/64-byte blocks/, 1],
  'ds-five-bits': [/ds/, 31],
  'av-not-counted': [/ds/, 0],
  'fences-ored': [/ctrl.fm is 3, and should be 4/, 0],
  'small-fence-dropped': [/ctrl.fm is 0, and should be 1/, 0],
  'compare-before-swap': [/changed places with atomic.compare/, 0],
} as const;

export function expectFoundAndShrunk(bug: keyof typeof plantedBugs, findings: readonly EncoderFinding[]) {
  const [words, pieces] = plantedBugs[bug];
  const said = findings.map(({ message, slip }) => `${message}. ${slip}`);
  expect(said).toContainEqual(expect.stringMatching(words));
  const { request, reproduced } = findings[said.findIndex((text) => words.test(text))];
  expect(reproduced).toBe(true);
  expect(request).toMatchObject({ qpn: 0, signaled: false });
  expect((request?.data as unknown[] | undefined)?.length ?? 0).toBeLessThanOrEqual(pieces);
}

/** The bugs that an example's source names. */
export const bugsIn = (source: string) =>
  Object.keys(plantedBugs).filter((name) => new RegExp(`['"]${name}['"]`).test(source)) as (keyof typeof plantedBugs)[];
