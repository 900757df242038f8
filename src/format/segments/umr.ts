import { field, reserved, type SegmentLayout, segment } from '../field.js';

const decimal = { decimal: true } as const;

export const umrSegments: readonly SegmentLayout[] = [
  segment('umr', {
    title: 'UMR control',
    fields: [
      field('flags', 8, 'Where the list is, and what to check first', {
        bits: { inline: 0x80, failIfFree: 0x40, failUnlessFree: 0x20, translationOffset: 0x10, checkQpn: 0x08 },
      }),
      reserved(24),
      field('klm_octowords', 16, 'Length of the translation list in 16-byte units, padding included', {
        key: 'translationOctowords',
        ...decimal,
      }),
      field('bsf_octowords', 16, 'Length of the BSF in 16-byte units; with that flag, the translation offset', decimal),
      field('mkey_mask', 64, 'Which fields of the key context to apply', {
        bits: {
          length: 1 << 0,
          pageSize: 1 << 1,
          startAddress: 1 << 6,
          pd: 1 << 7,
          remoteInvalidate: 1 << 8,
          signatureErrors: 1 << 9,
          bsfEnable: 1 << 12,
          keyByte: 1 << 13,
          qpn: 1 << 14,
          localRead: 1 << 17,
          localWrite: 1 << 18,
          remoteRead: 1 << 19,
          remoteWrite: 1 << 20,
          remoteAtomic: 1 << 21,
          smallFence: 1 << 23,
          free: 1 << 29,
        },
      }),
      field('xlt_offset_47_16', 32, 'High bits of the translation offset', { key: 'offsetHigh' }),
      reserved(224),
    ],
  }),
  segment('mkey', {
    title: 'Key context',
    fields: [
      reserved(1),
      field('free', 1, 'The key is unusable until configured again'),
      reserved(1),
      field('access_mode_4_2', 3, 'High bits of the access mode', { key: 'accessModeHigh', implied: 0 }),
      reserved(7),
      field('relaxed_ordering_write', 1, 'Writes may pass each other on PCIe', { implied: 0 }),
      reserved(1),
      field('small_fence', 1, 'Small fence on RDMA read responses', { implied: 0 }),
      field('access', 6, 'Rights', {
        bits: { umr: 0x20, remoteAtomic: 0x10, remoteWrite: 0x08, remoteRead: 0x04, localWrite: 0x02, localRead: 0x01 },
      }),
      field('access_mode', 2, 'Kind of translation', { values: { physical: 0, mtt: 1, klm: 2, ksm: 3 }, implied: 0 }),
      reserved(8),
      field('qpn', 24, 'Queue pair that the key is bound to', { values: { unbound: 0xffffff } }),
      field('mkey_7_0', 8, "The key's low byte", { key: 'keyByte' }),
      reserved(32),
      field('length64', 1, 'The key covers the whole address space', { implied: 0 }),
      field('bsf_en', 1, 'A BSF applies', { implied: 0 }),
      field('sync_umr', 1, 'Synchronous UMR', { implied: 0 }),
      reserved(2),
      field('expected_sigerr_count', 1, 'Parity of the signature errors seen', { implied: 0 }),
      reserved(1),
      field('en_rinval', 1, 'A peer may invalidate the key', { implied: 0 }),
      field('pd', 24, 'Protection domain', { implied: 0 }),
      field('start_addr', 64, 'First address of the key', { key: 'address' }),
      field('len', 64, 'Bytes that the key covers', { key: 'length', ...decimal }),
      field('bsf_octword_size', 32, 'Room for a BSF, in 16-byte units', { implied: 0, ...decimal }),
      reserved(128),
      field('translations_octword_size', 32, 'Room for translations, in 16-byte units', { implied: 0, ...decimal }),
      reserved(25),
      field('relaxed_ordering_read', 1, 'Reads may pass each other on PCIe', { implied: 0 }),
      reserved(1),
      field('log_page_size', 5, 'Page size of MTT entries, as a power of two', { implied: 0, ...decimal }),
      reserved(32),
    ],
    packed: {
      access_flags: ['access', 'access_mode'],
      qpn_mkey: ['qpn', 'mkey_7_0'],
      flags_pd: ['length64', 'pd'],
    },
  }),
  segment('klm', {
    title: 'KLM entry',
    repeats: true,
    fields: [
      field('byte_count', 32, 'Length of the piece, up to 2 GiB', decimal),
      field('mkey', 32, 'Key of the memory behind it', { key: 'lkey' }),
      field('address', 64, 'Address of the piece'),
    ],
  }),
  segment('mtt', {
    title: 'MTT entry',
    repeats: true,
    fields: [field('ptag', 64, 'Page address; bit 0 allows reading and bit 1 writing', { key: 'page' })],
  }),
  segment('repeat', {
    title: 'Header of an interleaved layout',
    fields: [
      field('byte_count', 32, 'Bytes in one cycle', decimal),
      field('op', 32, 'Marks the header', { implied: 0x400 }),
      field('repeat_count', 32, 'Number of cycles', decimal),
      reserved(16),
      field('num_ent', 16, 'Number of entries', { key: 'entries', ...decimal }),
    ],
  }),
  segment('repeatEntry', {
    title: 'Entry of an interleaved layout',
    repeats: true,
    fields: [
      field('stride', 16, 'Bytes taken plus bytes skipped in each cycle', decimal),
      field('byte_count', 16, 'Bytes taken in each cycle', decimal),
      field('memkey', 32, 'Key of the memory behind it', { key: 'lkey' }),
      field('va', 64, 'Address of the first cycle', { key: 'address' }),
    ],
  }),
  segment('listPointer', {
    title: 'Pointer to a translation list',
    fields: [
      field('byte_count', 32, 'Length of the list, or 0', decimal),
      field('mkey', 32, 'Key of the memory that holds the list', { key: 'lkey' }),
      field('address', 64, 'Address of the list, aligned to 2 KiB'),
    ],
  }),
];
