import { layoutOf } from '../format/segments/index.js';
import type { Finding } from '../wqe/index.js';
import { type Cell, cellName, hexByte, severityOf, shownFields, valueText } from './cells.js';
import { element } from './dom.js';

/** Far enough apart to tell, and none of them the red of an error or the amber of a warning. */
const HUES: Partial<Record<string, number>> = {
  ctrl: 260,
  data: 165,
  inline: 130,
  raddr: 305,
  cqe: 260,
  errorCqe: 260,
};
const OTHER_HUES = [205, 325, 230, 185, 285];
const INERT_SEGMENTS = new Set(['padding', 'unused', 'trailing']);

export interface MapContent {
  readonly bytes: Uint8Array;
  /** The bytes as the log had them. */
  readonly original: Uint8Array;
  readonly cells: readonly Cell[];
  readonly findings: readonly Finding[];
}

const segmentOf = ({ fields }: Cell): string => fields[0]?.segment ?? 'body';

function huesOf(cells: readonly Cell[]): Map<string, number> {
  const types = [...new Set(cells.map(segmentOf))];
  const others = types.filter((type) => HUES[type] === undefined && !INERT_SEGMENTS.has(type));
  return new Map(types.map((type) => [type, HUES[type] ?? OTHER_HUES[others.indexOf(type) % OTHER_HUES.length] ?? 0]));
}

export function legend(cells: readonly Cell[]): HTMLElement[] {
  return Array.from(huesOf(cells), ([type, hue]) => {
    const item = element('li', INERT_SEGMENTS.has(type) ? 'is-inert' : '', layoutOf(type).title);
    item.style.setProperty('--hue', String(hue));
    return item;
  });
}

/** The rows of the map: an offset, then a button for each cell. A cell that crosses a row's end is drawn in parts. */
export function mapRows(content: MapContent, columns: number): HTMLElement[] {
  const hues = huesOf(content.cells);
  const parts: HTMLElement[] = [];
  for (const cell of content.cells) {
    const end = cell.offset + cell.size;
    for (let from = cell.offset; from < end; ) {
      if (from % columns === 0) parts.push(element('span', 'offset', String(from)));
      const to = Math.min(end, from - (from % columns) + columns);
      const part = cellPart(cell, from, to, content);
      part.style.setProperty('--hue', String(hues.get(segmentOf(cell))));
      part.style.gridColumn = `span ${to - from}`;
      parts.push(part);
      from = to;
    }
  }
  return parts;
}

function cellPart(cell: Cell, from: number, to: number, { bytes, original, findings }: MapContent): HTMLElement {
  const digits = Array.from(bytes.subarray(from, to), (byte, index) => {
    const state = byte !== original[from + index] ? 'is-changed' : byte === 0 ? 'is-zero' : '';
    return element('span', state, hexByte(byte));
  });
  // A long name may break after an underscore, and where there is only one byte's room, inside a word.
  const words = cellName(cell)
    .split(to - from === 1 ? /(?<=_|^op)|(?<=[a-z]{3})(?=[a-z]{4}(?:_|$))/ : /(?<=_)/)
    .map((word, index, all) => element('span', word.endsWith('_') || index === all.length - 1 ? '' : 'syllable', word))
    .flatMap((word) => (word.className ? [word] : [word, element('wbr', '')]));
  const part = element('button', 'cell', element('span', 'digits', ...digits), element('span', 'name', ...words));
  const severity = severityOf(cell, findings);
  if (severity) part.classList.add(`is-${severity}`);
  else if (INERT_SEGMENTS.has(segmentOf(cell))) part.classList.add('is-inert');
  else if (cell.fields.every(({ reserved }) => reserved)) part.classList.add('is-reserved');
  part.type = 'button';
  part.dataset.offset = String(cell.offset);
  if (from !== cell.offset) part.tabIndex = -1;
  const described = shownFields(cell).map((field) => `${field.path} ${valueText(field)}: ${field.meaning}`);
  part.ariaLabel = [...described, ...(severity ? [severity] : [])].join('. ');
  return part;
}
