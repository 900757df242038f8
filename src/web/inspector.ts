import type { FieldValue } from '../wqe/index.js';
import { type Cell, parseValue, shownFields, valueText } from './cells.js';
import { element } from './dom.js';

type OnEdit = (field: FieldValue, value: bigint | Uint8Array) => void;

let nextInputId = 0;

/** The panel under a map, which says what the fields of one cell mean and edits them. */
export class Inspector {
  readonly root: HTMLElement = element('div', 'inspector');
  readonly #onEdit: OnEdit;
  readonly #onLeave: () => void;
  #notes = new Map<string, HTMLElement>();

  constructor(onEdit: OnEdit, onLeave: () => void) {
    this.#onLeave = onLeave;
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
    this.#listen(input, field, refusal);
    return element(
      'div',
      'field',
      element('div', '', label, element('span', 'meta', extent(field)), note),
      refusal,
      input,
    );
  }

  /** The bytes follow each key. A refused value, or Escape, puts back what the field held before the typing began. */
  #listen(input: HTMLInputElement, field: FieldValue, refusal: HTMLElement): void {
    let [accepted, before] = [input.value, input.value];
    const apply = (): void => {
      let value: bigint | Uint8Array;
      try {
        value = parseValue(input.value, field);
        [accepted, refusal.textContent] = [input.value, ''];
      } catch (error) {
        if (!(error instanceof RangeError)) throw error;
        value = parseValue(before, field);
        [accepted, refusal.textContent] = [before, `${error.message} It stays ${before}.`];
      }
      this.#onEdit(field, value);
      input.ariaInvalid = String(refusal.textContent !== '');
      // A finding that comes or goes moves the panel, and on a phone the message may be past the screen's edge.
      for (const part of [input, refusal]) part.scrollIntoView({ block: 'nearest' });
    };
    input.addEventListener('input', apply);
    input.addEventListener('blur', () => {
      before = accepted;
    });
    input.addEventListener('keydown', (event) => {
      const { key } = event;
      // Enter would go on to press the cell that gets the focus.
      if (key === 'Enter') event.preventDefault();
      if (key === 'Escape' && input.value !== before) {
        input.value = before;
        apply();
      }
      if (key === 'Escape' || (key === 'Enter' && refusal.textContent === '')) this.#onLeave();
    });
  }
}

function extent({ offset, size, width }: FieldValue): string {
  const bytes = size === 1 ? `byte ${offset}` : `bytes ${offset} to ${offset + size - 1}`;
  return width === size * 8 ? bytes : `${width === 1 ? '1 bit' : `${width} bits`} of ${bytes}`;
}

function describe({ meaning, note }: FieldValue): string {
  return note ? `${meaning} (here: ${note})` : meaning;
}
