/** Reads an entry that is given as JSON, such as one that `decode --json` printed. */
import { fromHex } from '../base/hex.js';
import { choice } from '../base/values.js';
import { type EventName, eventNames } from '../causes/events.js';
import type { Transport } from '../format/opcodes.js';
import { statusNamed } from '../format/statuses.js';
import type { LogEntry } from './entry.js';
import type { Origin } from './found.js';
import { efaCqe, noticed, reportedCqe } from './reported.js';

type Row = Record<string, unknown>;

export interface JsonBytes {
  as: string | undefined;
  bytes: Uint8Array;
  transport: Transport | undefined;
}

const CQE_KEYS = ['opcode', 'syndrome', 'vendorSyndrome', 'hardwareSyndrome', 'qpn', 'wqeCounter', 'wqeOpcode'];

function member(row: Row, name: string): unknown {
  return row[name] ?? Object.entries(row).find(([key]) => key.toLowerCase() === name)?.[1];
}

function word(row: Row, name: string): string | undefined {
  const value = member(row, name) ?? '';
  if (typeof value !== 'string') throw new TypeError(`${name} must be a string`);
  return value.trim().toLowerCase() || undefined;
}

function numbers(row: Row, keys: readonly string[]): Record<string, number> {
  return Object.fromEntries(keys.flatMap((key) => (typeof row[key] === 'number' ? [[key, row[key]]] : [])));
}

/** Bytes that are still to be decoded, or an entry that has none. Throws a TypeError or a RangeError that names the key. */
export function readJsonRow(row: Row, origin: Origin): JsonBytes | LogEntry {
  const [hex, kind] = [member(row, 'hex'), word(row, 'kind')];
  if (hex !== undefined) {
    // A guess that `decode` printed stays a guess. The decoder checks that the name is a transport's.
    const transport = row.transportGuessed ? undefined : (word(row, 'transport') as Transport | undefined);
    return { as: kind, bytes: fromHex(hex), transport };
  }
  if (kind === 'event') {
    const event = word(row, 'event') as EventName;
    choice('event', event, eventNames);
    return noticed({ kind, event, ...numbers(row, ['qpn', 'port', 'cqn', 'syndrome']) }, origin);
  }
  if (kind === 'command' && typeof row.command === 'string') {
    const command = row.command.replace(/[^\w ]/g, '');
    return noticed({ kind, command, ...numbers(row, ['status', 'syndrome', 'errno']) }, origin);
  }
  const status = statusNamed(String(row.status))?.name;
  const fields = numbers({ vendorSyndrome: row.vendorError, ...row }, CQE_KEYS);
  if (kind === 'efa-cqe' && status) return efaCqe({ fields, status }, origin);
  if (kind === 'cqe' && (status || fields.syndrome || fields.vendorSyndrome))
    return reportedCqe({ fields, status }, origin);
  throw new TypeError('the object has no "hex"; `wqekit encode` builds bytes from a description');
}
