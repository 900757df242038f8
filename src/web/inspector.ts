import type { FieldValue } from '../wqe/index.js';
import { type Cell, parseValue, shownFields, valueText } from './cells.js';
import { element } from './dom.js';

type OnEdit = (field: FieldValue, value: bigint | Uint8Array) => void;

let nextInputId = 0;

/** The panel under a map, which says what the fields of one cell mean and edits them. */
export class Inspector {
  readonly root: HTMLElement = element('div', 'inspector');
  readonly #onEdit: OnEdit;
  #notes = new Map<string, HTMLElement>();

  constructor(onEdit: OnEdit) {
    this.#onEdit = onEdit;
  }

  get hasFocus(): boolean {
    return this.root.contains(document.activeElement);
  }

  focus(): void {
    const input = this.root.querySelector('input');
    input?.focus();
    input?.select();
  }

  show(cell: Cell): void {
    this.#notes = new Map();
    this.root.replaceChildren(...shownFields(cell).map((field) => this.#row(field)));
  }

  /** Follows an edit without replacing the box that is being typed in. */
  refresh(cell: Cell): void {
    for (const field of cell.fields) this.#notes.get(field.path)?.replaceChildren(describe(field));
  }

  #row(field: FieldValue): HTMLElement {
    const input = element('input', '');
    Object.assign(input, {
      id: `field-${nextInputId++}`,
      value: valueText(field),
      spellcheck: false,
      autocomplete: 'off',
    });
    const label = element('label', '', field.path);
    label.htmlFor = input.id;
    const note = element('p', '', describe(field));
    this.#notes.set(field.path, note);
    const refusal = element('p', 'refusal');
    refusal.role = 'alert';
    input.addEventListener('input', () => {
      try {
        this.#onEdit(field, parseValue(input.value, field));
        refusal.textContent = '';
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        refusal.textContent = error.message;
      }
      input.ariaInvalid = String(refusal.textContent !== '');
    });
    return element(
      'div',
      'field',
      element('div', '', label, element('span', 'meta', extent(field)), note),
      input,
      refusal,
    );
  }
}

function extent({ offset, size, width }: FieldValue): string {
  const bytes = size === 1 ? `byte ${offset}` : `bytes ${offset} to ${offset + size - 1}`;
  return width === size * 8 ? bytes : `${width === 1 ? '1 bit' : `${width} bits`} of ${bytes}`;
}

function describe({ meaning, note }: FieldValue): string {
  return note ? `${meaning} (here: ${note})` : meaning;
}
