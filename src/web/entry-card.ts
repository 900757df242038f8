import { fromHex } from '../base/hex.js';
import { decodeAgain } from '../dump/entries.js';
import type { DecodedEntry } from '../dump/entry.js';
import { placeOf } from '../dump/found.js';
import { whereabouts } from '../dump/wording.js';
import { CqeOpcode, opcodeName } from '../format/opcodes.js';
import { type FieldValue, type Finding, listFields, setField, toCArray } from '../wqe/index.js';
import { legend, mapRows } from './byte-map.js';
import { type Cell, cellAt, cellsOf } from './cells.js';
import { button, copyButton, element } from './dom.js';
import { Inspector } from './inspector.js';

/** Below this width a row of the map holds 8 bytes. */
export const narrowScreen: MediaQueryList = matchMedia('(width < 720px)');
const WIDE_COLUMNS = 16;
const NARROW_COLUMNS = 8;
/** With more rows than this the inspector would be out of sight, so it follows the screen. */
const TALL_ROWS = 8;
const EDITED_IN_TRACE = "Edited bytes are judged alone, without the trace's keys and queue.";
const KEYS =
  'Tab or the arrow keys move between fields. Enter edits one. Enter again keeps the value, and Escape drops it.';

/** The edited bytes of an input's entries. They outlast the cards, which are made anew when an option changes. */
export type Edits = Map<string, Uint8Array>;

/** One WQE or CQE: its byte map, the inspector and its findings, which follow every edit. */
export class EntryCard {
  readonly root: HTMLElement = element('article', 'card entry');
  readonly #original: DecodedEntry;
  readonly #edits: Edits;
  readonly #key: string;
  #entry: DecodedEntry;
  #cells: Cell[] = [];
  #selected: number;
  #shown = -1;
  readonly #title = element('h2', '');
  readonly #legend = element('ul', 'legend');
  readonly #map = element('div', 'map');
  readonly #findings = element('ul', 'findings');
  readonly #inspector = new Inspector(
    (field, value) => this.#edit(field, value),
    () => this.focus(this.#selected),
  );
  readonly #undo = button('Undo edits', () => this.#reset());

  constructor(entry: DecodedEntry, edits: Edits) {
    const { kind, origin, hex } = entry;
    this.#original = entry;
    this.#edits = edits;
    this.#key = [kind, placeOf(origin), hex].join();
    const edited = edits.get(this.#key);
    this.#entry = edited ? decodeAgain(entry, edited) : entry;
    this.#selected = entry.findings[0]?.offset ?? listFields(entry).find(({ name }) => name === 'opcode')?.offset ?? 0;
    const actions = element(
      'div',
      'actions',
      this.#undo,
      copyButton('Copy hex', () => this.#entry.hex),
      copyButton('Copy JSON', () => JSON.stringify(this.#entry)),
      copyButton('Copy C', () => toCArray(fromHex(this.#entry.hex), entry.kind)),
    );
    const meta = element('p', 'meta', [...whereabouts(entry), ...(entry.origin.notes ?? [])].join(' · '));
    const bytes = element('div', 'entry', this.#map, this.#inspector.root);
    this.#map.role = 'group';
    this.#map.ariaLabel = 'Byte map';
    this.#findings.ariaLive = 'polite';
    this.root.append(
      element('div', 'entry-head', element('div', '', this.#title, meta), actions),
      this.#findings,
      this.#legend,
      bytes,
      element('p', 'keys', KEYS),
    );
    this.#listen();
    this.draw();
    this.#show(this.#selected);
  }

  draw(): void {
    const entry = this.#entry;
    const columns = narrowScreen.matches ? NARROW_COLUMNS : WIDE_COLUMNS;
    const [bytes, original] = [fromHex(entry.hex), fromHex(this.#original.hex)];
    this.#cells = cellsOf(listFields(entry));
    this.#title.replaceChildren(...titleOf(entry));
    this.#legend.replaceChildren(...legend(this.#cells));
    this.#map.style.setProperty('--columns', String(columns));
    this.#map.replaceChildren(...mapRows({ bytes, original, cells: this.#cells, findings: entry.findings }, columns));
    this.#findings.replaceChildren(...entry.findings.map((finding) => this.#findingItem(finding)));
    if (entry.findings.length === 0)
      this.#findings.append(element('li', 'notice is-good', 'No rule finds a fault in these bytes.'));
    this.#undo.hidden = entry.hex === this.#original.hex;
    if (!this.#undo.hidden && entry.origin.process)
      this.#findings.append(element('li', 'notice is-warning', EDITED_IN_TRACE));
    this.root.classList.toggle('is-tall', bytes.length > columns * TALL_ROWS);
    this.#markShown();
  }

  /** Moves the keyboard's focus to the field at this byte. */
  focus(offset: number): void {
    this.#partsAt(offset)[0]?.focus();
  }

  #listen(): void {
    const offsetOf = ({ target }: Event): number | undefined => {
      const offset = (target as HTMLElement).closest<HTMLElement>('.cell')?.dataset.offset;
      return offset === undefined ? undefined : Number(offset);
    };
    const select = (event: Event): void => {
      this.#selected = offsetOf(event) ?? this.#selected;
      this.#show(this.#selected);
    };
    const preview = (offset: number | undefined): void => {
      if (offset !== undefined) this.#show(offset);
    };
    this.#map.addEventListener('focusin', select);
    this.#map.addEventListener('click', select);
    // Only a pointer that really moves counts: the map is also redrawn under one that rests on it.
    this.#map.addEventListener('pointermove', (event) => preview(offsetOf(event)));
    this.#map.addEventListener('pointerleave', () => preview(this.#selected));
    this.#map.addEventListener('dblclick', () => this.#inspector.focus());
    this.#map.addEventListener('keydown', (event) => this.#onMapKey(event));
  }

  #onMapKey(event: KeyboardEvent): void {
    const cell = cellAt(this.#cells, this.#selected);
    if (!cell || event.altKey || event.ctrlKey || event.metaKey) return;
    const columns = narrowScreen.matches ? NARROW_COLUMNS : WIDE_COLUMNS;
    const targets: Partial<Record<string, number>> = {
      ArrowLeft: cell.offset - 1,
      ArrowRight: cell.offset + cell.size,
      ArrowUp: cell.offset - columns,
      ArrowDown: cell.offset + Math.max(columns, cell.size),
    };
    const target = targets[event.key];
    if (target === undefined && event.key !== 'Enter') return;
    event.preventDefault();
    this.#show(this.#selected);
    if (target === undefined) this.#inspector.focus();
    else this.focus(target);
  }

  #show(offset: number): void {
    const cell = cellAt(this.#cells, offset) ?? this.#cells[0];
    if (!cell || cell.offset === this.#shown || (this.#inspector.hasFocus && offset !== this.#selected)) return;
    this.#shown = cell.offset;
    this.#inspector.show(cell);
    this.#markShown();
  }

  #markShown(): void {
    for (const part of this.#map.querySelectorAll('.is-shown')) part.classList.remove('is-shown');
    for (const part of this.#partsAt(this.#shown)) part.classList.add('is-shown');
  }

  #partsAt(offset: number): HTMLElement[] {
    return [...this.#map.querySelectorAll<HTMLElement>(`[data-offset="${cellAt(this.#cells, offset)?.offset}"]`)];
  }

  #edit(field: FieldValue, value: bigint | Uint8Array): void {
    const bytes = fromHex(this.#entry.hex);
    setField(bytes, field, value);
    this.#edits.set(this.#key, bytes);
    this.#entry = decodeAgain(this.#original, bytes);
    this.#selected = this.#shown;
    this.draw();
    const cell = cellAt(this.#cells, this.#shown);
    if (cell) this.#inspector.refresh(cell);
  }

  #reset(): void {
    this.#edits.delete(this.#key);
    this.#entry = this.#original;
    this.#shown = -1;
    this.draw();
    this.focus(this.#selected);
  }

  #findingItem({ severity, rule, field, offset, message }: Finding): HTMLElement {
    const place = field ? [' at ', button(field, () => this.focus(offset), 'link')] : [];
    return element(
      'li',
      `notice is-${severity}`,
      element('strong', '', `${severity} ${rule}`),
      ...place,
      `: ${message}`,
    );
  }
}

export function titleOf(entry: DecodedEntry): (string | HTMLElement)[] {
  const size = element('span', 'badge', `${entry.hex.length / 2} bytes`);
  if (entry.kind === 'receive') return ['Receive entry', size];
  if (entry.kind === 'cqe') {
    return [`CQE ${Object.entries(CqeOpcode).find(([, value]) => value === entry.opcode)?.[0] ?? ''}`, size];
  }
  const cut = entry.origin.isCutOff ? [element('span', 'badge is-warning', 'cut off')] : [];
  const transport = entry.transportGuessed
    ? element('span', 'badge is-warning', `transport ${entry.transport}: a guess`)
    : element('span', 'badge', `transport ${entry.transport}`);
  return [`WQE ${opcodeName(entry.opcode ?? -1) ?? 'with an unknown opcode'}`, size, ...cut, transport];
}
