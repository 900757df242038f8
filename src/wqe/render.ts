/** Entries as text: each field beside its bytes, under the hardware's name. */

import { type Paint, painter } from '../base/colors.js';
import { fromHex, hex, toHex } from '../base/hex.js';
import { CqeOpcode, opcodeName } from '../format/opcodes.js';
import type { Severity } from '../format/rules/rule.js';
import { findField, layoutOf } from '../format/segments/index.js';
import type { Entry } from './entry.js';
import { type FieldValue, listFields } from './fields.js';
import type { Finding } from './findings.js';

export interface RenderOptions {
  /** Use ANSI colours. */
  readonly color?: boolean;
}

const MARKS: Readonly<Record<Severity, string>> = { error: '!!', warning: ' !' };
const ROW_BYTES = 8;
const BYTES_COLUMN = 3 * ROW_BYTES - 1;
const NAME_COLUMN = 22;
const C_ROW_BYTES = 16;

/** One line that says what the entry is. */
export function headline(entry: Entry): string {
  const size = `${entry.hex.length / 2} bytes`;
  if (entry.kind === 'receive') return `Receive entry, ${size}`;
  if (entry.opcode === undefined) return `${entry.kind.toUpperCase()} of ${size}`;
  const queue = `QP ${hex(entry.qpn ?? 0)}`;
  if (entry.kind === 'cqe') {
    const name = Object.entries(CqeOpcode).find(([, value]) => value === entry.opcode)?.[0];
    return `CQE ${name ?? `opcode ${entry.opcode}`}, ${queue}, WQE counter ${entry.wqeCounter}, ${size}`;
  }
  const transport = entry.transportGuessed ? `${entry.transport} (a guess)` : entry.transport;
  return `WQE ${opcodeName(entry.opcode) ?? `opcode ${hex(entry.opcode)}`} on ${transport}, ${queue}, index ${entry.index}, ${size}`;
}

/** Whether the finding is about this field, or about a packed word that holds it. */
export function blames(finding: Finding, field: FieldValue): boolean {
  if (finding.field === field.path) return true;
  const [segmentPath, name = ''] = finding.field.split('.');
  if (!field.path.startsWith(`${segmentPath}.`)) return false;
  const word = layoutOf(field.segment).packed.find((packed) => packed.name === name);
  return word !== undefined && field.offset >= finding.offset && field.offset < finding.offset + word.width / 8;
}

function valueText(field: FieldValue): string {
  const { value, note } = field;
  if (value instanceof Uint8Array) return value.length === 1 ? '1 byte' : `${value.length} bytes`;
  const decimal = value < 10 || findField(layoutOf(field.segment), field.name)?.decimal;
  return `${decimal ? value : hex(value)}${note === undefined ? '' : ` (${note})`}`;
}

/** A field inside one byte also shows which bits are its own, as in `08 ....10..`. */
function bytesText(bytes: Uint8Array, field: FieldValue): string {
  if (field.size > 1 || field.width === 8) return toHex(bytes, ' ');
  const bits = Number(field.value).toString(2).padStart(field.width, '0');
  return `${toHex(bytes)} ${('.'.repeat(field.bitOffset % 8) + bits).padEnd(8, '.')}`;
}

function isBlank({ value }: FieldValue): boolean {
  return value instanceof Uint8Array ? !value.some(Boolean) : !value;
}

/** Zero reserved bits, and rare flags that are clear, would only bury the rest. */
function goesWithoutSaying(field: FieldValue): boolean {
  if (field.reserved) return isBlank(field) && (field.width % 8 !== 0 || field.bitOffset % 8 !== 0);
  return field.width < 8 && findField(layoutOf(field.segment), field.name)?.implied === field.value;
}

function fieldRows(bytes: Uint8Array, field: FieldValue, severity: Severity | undefined, paint: Paint): string[] {
  const end = field.offset + field.size;
  const folded = field.size > ROW_BYTES && isBlank(field);
  const rows: string[] = [];
  for (let offset = field.offset; offset < (folded ? field.offset + 1 : end); offset += ROW_BYTES) {
    const shown = folded
      ? `00 x ${field.size}`
      : bytesText(bytes.subarray(offset, Math.min(offset + ROW_BYTES, end)), field);
    const label = offset === field.offset ? `${field.name.padEnd(NAME_COLUMN)} ${valueText(field)}` : '';
    const row = `${severity ? MARKS[severity] : '  '} ${String(offset).padStart(4)}  ${shown.padEnd(BYTES_COLUMN)}  ${label}`;
    rows.push(paint(severity ?? (field.reserved ? 'quiet' : undefined), row.trimEnd()));
  }
  return rows;
}

export function renderFinding({ severity, rule, field, offset, message }: Finding): string {
  return `${severity} ${rule}${field === '' ? '' : ` at byte ${offset} (${field})`}: ${message}`;
}

/** The entry field by field, with the guilty fields marked and the findings below. */
export function renderEntry(entry: Entry, { color = false }: RenderOptions = {}): string {
  const paint = painter(color);
  const bytes = fromHex(entry.hex);
  const lines = [paint('heading', headline(entry))];
  let segmentIndex = -1;
  for (const field of listFields(entry)) {
    if (field.segmentIndex !== segmentIndex) {
      segmentIndex = field.segmentIndex;
      lines.push(
        `  ${paint('heading', field.path.split('.')[0] as string)}  ${paint('quiet', layoutOf(field.segment).title)}`,
      );
    }
    const severity = entry.findings.find((finding) => blames(finding, field))?.severity;
    if (severity || !goesWithoutSaying(field)) lines.push(...fieldRows(bytes, field, severity, paint));
  }
  return [...lines, ...entry.findings.map((finding) => paint(finding.severity, renderFinding(finding)))].join('\n');
}

/** The bytes as a C definition, one 16-byte segment to a line. */
export function toCArray(bytes: Uint8Array, name = 'wqe'): string {
  if (!/^[a-z_]\w*$/i.test(name)) throw new RangeError(`${JSON.stringify(name)} is not a C identifier`);
  const rows: string[] = [];
  for (let offset = 0; offset < bytes.length; offset += C_ROW_BYTES) {
    rows.push(`\t0x${toHex(bytes.subarray(offset, offset + C_ROW_BYTES), ', 0x')},\n`);
  }
  return `static const unsigned char ${name}[${bytes.length}] = {\n${rows.join('')}};`;
}
