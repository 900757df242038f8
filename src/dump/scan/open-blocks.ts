import { Block, labelValue, type PlacedRow } from './block.js';
import type { Header } from './headers.js';

/** How many lines of other processes may come between two rows of a dump. */
export const PATIENCE_LINES = 200;
const MAX_OPEN_BLOCKS = 256;

/** The dumps that are still being printed. Each row goes to the one that it fits best. */
export class OpenBlocks {
  readonly #onClose: (block: Block) => void;
  #blocks: Block[] = [];
  #latest: Block | undefined;

  constructor(onClose: (block: Block) => void) {
    this.#onClose = onClose;
  }

  /** Nothing that starts at or after this line is final. */
  get firstLine(): number {
    return this.#blocks[0]?.line ?? Number.POSITIVE_INFINITY;
  }

  /** A header is still waiting for rows. */
  get isExpecting(): boolean {
    return this.#blocks.some(({ header }) => header);
  }

  announce(header: Header): void {
    this.#closeWhere((block) => !block.header && header.speaker.startsWith(block.rows[0]?.speaker ?? ''));
    this.#open(new Block(header.line, header));
  }

  place(row: PlacedRow): void {
    let best: Block | undefined;
    let bestFit = 0;
    for (const block of this.#blocks) {
      const fit = block.fit(row);
      // On a tie the newest wins: an older one was more likely cut off than overtaken.
      if (fit > 0 && fit >= bestFit) [best, bestFit] = [block, fit];
    }
    const block = best ?? this.#openFor(row);
    if (block.header && row.speaker === '') this.#markMixed(block);
    block.add(row);
    this.#latest = block;
    if (block.isFull) this.#closeWhere((open) => open === block);
  }

  /** Whether these digits could be the offset on a line of its own with which `od` and `hexdump` end. */
  isNextLabel(digits: string): boolean {
    const last = this.#latest?.rows.at(-1)?.label;
    return last !== undefined && digits.length === last.length && labelValue(digits) > labelValue(last);
  }

  /** Closes the blocks that have waited too long by this line. */
  expire(line: number): void {
    if (this.#blocks.length > 0) this.#closeWhere((block) => line - block.lastLine > PATIENCE_LINES);
  }

  discardLatest(): void {
    this.#blocks = this.#blocks.filter((block) => block !== this.#latest);
  }

  closeUnannounced(): void {
    this.#closeWhere((block) => !block.header);
  }

  #openFor(row: PlacedRow): Block {
    this.#closeWhere((block) => !block.header && block.rows[0]?.speaker === row.speaker);
    return this.#open(new Block(row.line));
  }

  #open(block: Block): Block {
    const [oldest] = this.#blocks;
    if (this.#blocks.length >= MAX_OPEN_BLOCKS) this.#closeWhere((open) => open === oldest);
    this.#blocks.push(block);
    return block;
  }

  /** A row for a dump that a later header has overtaken shows that the two are being printed at once. */
  #markMixed(block: Block): void {
    const latest = this.#latest;
    const rivals = [...this.#blocks, ...(latest ? [latest] : [])].filter(
      (other) => other.line > block.line && other.header?.origin.program === block.header?.origin.program,
    );
    for (const mixed of rivals.length > 0 ? [block, ...rivals] : []) mixed.isMixed = true;
  }

  #closeWhere(shouldClose: (block: Block) => boolean): void {
    const closing = this.#blocks.filter(shouldClose);
    if (closing.length === 0) return;
    this.#blocks = this.#blocks.filter((block) => !closing.includes(block));
    for (const block of closing) this.#onClose(block);
  }
}
