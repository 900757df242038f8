/** The control segment's fields, read from any bytes. */
import { fieldReader } from './bits.js';
import { fieldOf } from './segments/index.js';

export const ctrl = {
  opmod: fieldReader('ctrl', 'opmod'),
  index: fieldReader('ctrl', 'wqe_index'),
  opcode: fieldReader('ctrl', 'opcode'),
  qpn: fieldReader('ctrl', 'qpn'),
  ds: fieldReader('ctrl', 'ds'),
  aboveDs: fieldReader('ctrl', 'reserved_at_56'),
  streamId: fieldReader('ctrl', 'dci_stream_channel_id'),
  fmCeSe: fieldReader('ctrl', 'fm_ce_se'),
  ce: fieldReader('ctrl', 'ce'),
};

/** The first of the completion modes that ask for a CQE on success. */
export const ALWAYS_SIGNALED = fieldOf('ctrl', 'ce').values?.always as number;
