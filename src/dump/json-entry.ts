import { fromHex } from '../base/hex.js';
import type { Transport } from '../wqe/index.js';
import type { ReportedFields } from './found.js';

export type JsonRow =
  { kind: string | undefined; bytes: Uint8Array; transport: Transport | undefined } | { fields: ReportedFields };

const REPORTED_KEYS = ['opcode', 'syndrome', 'vendorSyndrome', 'hardwareSyndrome', 'qpn', 'wqeCounter', 'wqeOpcode'];

function member(row: Record<string, unknown>, name: string): unknown {
  return row[name] ?? Object.entries(row).find(([key]) => key.toLowerCase() === name)?.[1];
}

function word(row: Record<string, unknown>, name: string): string | undefined {
  const value = member(row, name) ?? '';
  if (typeof value !== 'string') throw new TypeError(`${name} must be a string`);
  return value.trim().toLowerCase() || undefined;
}

/** What one JSON object stands for. Throws a TypeError or a RangeError that names the key at fault. */
export function readJsonRow(row: Record<string, unknown>): JsonRow {
  const [hex, kind] = [member(row, 'hex'), word(row, 'kind')];
  if (hex !== undefined) {
    // A guess that `decode` printed stays a guess. The decoder checks that the name is a transport's.
    const transport = row.transportGuessed ? undefined : (word(row, 'transport') as Transport | undefined);
    return { kind, bytes: fromHex(hex), transport };
  }
  if (kind !== 'cqe' || typeof row.syndrome !== 'number') {
    throw new TypeError('the object has no "hex"; `wqekit encode` builds bytes from a description');
  }
  return {
    fields: Object.fromEntries(REPORTED_KEYS.flatMap((key) => (typeof row[key] === 'number' ? [[key, row[key]]] : []))),
  };
}
