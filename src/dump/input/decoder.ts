import { ChunkDecoder, detectEncoding } from '../encoding.js';
import { concatBytes, isAllZero, MEBIBYTE } from './bytes.js';

/** Enough bytes to tell text from binary, and few enough that a live log is not kept waiting. */
const MIN_SAMPLE_BYTES = 256;
const MAX_LEADING_ZEROS = 16 * MEBIBYTE;

/** Decides from its first bytes whether the input is text, and then decodes it. Binary input passes through as bytes. */
export class InputDecoder {
  #head: Uint8Array[] = [];
  #headBytes = 0;
  #contentBytes = 0;
  #decoder: ChunkDecoder | 'binary' | undefined;

  push(chunk: Uint8Array): string | Uint8Array {
    if (this.#decoder) return this.#decoder === 'binary' ? chunk : this.#decoder.push(chunk);
    // The caller may reuse its buffer.
    this.#head.push(new Uint8Array(chunk));
    this.#headBytes += chunk.length;
    if (this.#contentBytes > 0) this.#contentBytes += chunk.length;
    else if (!isAllZero(chunk)) this.#contentBytes = chunk.length - chunk.findIndex((byte) => byte !== 0);
    const hasSample = this.#contentBytes >= MIN_SAMPLE_BYTES || this.#headBytes > MAX_LEADING_ZEROS;
    return hasSample ? this.#decide() : '';
  }

  end(): string | Uint8Array {
    const head = this.#decoder ? '' : this.#decide();
    return this.#decoder instanceof ChunkDecoder ? `${head}${this.#decoder.end()}` : head;
  }

  #decide(): string | Uint8Array {
    const head = concatBytes(this.#head);
    this.#head = [];
    const encoding = detectEncoding(head);
    this.#decoder = encoding ? new ChunkDecoder(encoding) : 'binary';
    const isAfterHole = encoding === 'utf-8' && head[0] === 0;
    return this.push(isAfterHole ? head.subarray(head.findIndex((byte) => byte !== 0)) : head);
  }
}
