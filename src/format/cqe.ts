/** A CQE's fields, read from any bytes. Each reader takes the position of the CQE's last 16 bytes. */
import { fieldReader } from './bits.js';
import { OCTOWORD_BYTES } from './field.js';
import { layoutOf } from './segments/index.js';
import type { CqeFields } from './statuses.js';

const SECOND_HALF = OCTOWORD_BYTES - layoutOf('cqe').size;
const FIRST_HALF = SECOND_HALF - layoutOf('packet').size;

/** Those bytes hold all that identifies a CQE, and the syndromes of one that failed. */
export const tail = {
  opcode: fieldReader('errorCqe', 'opcode', SECOND_HALF),
  syndrome: fieldReader('errorCqe', 'syndrome', SECOND_HALF),
  vendorSyndrome: fieldReader('errorCqe', 'vendor_err_synd', SECOND_HALF),
  hardwareSyndrome: fieldReader('errorCqe', 'hw_error_syndrome', SECOND_HALF),
  qpn: fieldReader('errorCqe', 'qpn', SECOND_HALF),
  wqeCounter: fieldReader('errorCqe', 'wqe_counter', SECOND_HALF),
  wqeOpcode: fieldReader('errorCqe', 'wqe_opcode', SECOND_HALF),
};

export const received = {
  immediate: fieldReader('cqe', 'immInvalPkey', SECOND_HALF),
  sourceQpn: fieldReader('packet', 'sourceQpn', FIRST_HALF),
  sourceLid: fieldReader('packet', 'slid', FIRST_HALF),
  grh: fieldReader('packet', 'grh', FIRST_HALF),
};

/** What the last 16 bytes of an error CQE say. */
export function tailFields(bytes: Uint8Array, tailAt: number = bytes.length - OCTOWORD_BYTES): CqeFields {
  return Object.fromEntries(Object.entries(tail).map(([name, read]) => [name, read(bytes, tailAt)]));
}
