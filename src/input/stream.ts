/** A user's file as it arrives: unpacked, and turned into text unless it is binary. */
import { concatBytes, startsWithBytes } from '../base/bytes.js';
import { GZIP_MAGIC, gunzip } from './gunzip.js';
import { InputDecoder } from './text.js';

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

/** V8 maps fresh pages for each string much longer than this, which costs more than decoding it. */
const PIECE_BYTES = 64 * 1024;

/** Reads until `isEnough` has seen what it needs, and gives back that head and the whole stream. */
export async function peek<Item>(
  items: AsyncIterable<Item> | Iterable<Item>,
  isEnough: (head: readonly Item[]) => boolean,
): Promise<{ head: Item[]; whole: AsyncGenerator<Item> }> {
  const source = (async function* () {
    yield* items;
  })();
  const head: Item[] = [];
  while (!isEnough(head)) {
    const next = await source.next();
    if (next.done) break;
    head.push(next.value);
  }
  async function* whole(): AsyncGenerator<Item> {
    try {
      yield* head;
      yield* source;
    } finally {
      await source.return();
    }
  }
  return { head, whole: whole() };
}

export async function* decodeInput(chunks: Chunks): AsyncGenerator<string | Uint8Array> {
  const { head, whole } = await peek(chunks, (seen) => concatBytes(seen).length >= GZIP_MAGIC.length);
  const decoder = new InputDecoder();
  for await (const chunk of startsWithBytes(concatBytes(head), GZIP_MAGIC) ? gunzip(whole) : whole) {
    for (let at = 0; at < chunk.length; at += PIECE_BYTES) yield decoder.push(chunk.subarray(at, at + PIECE_BYTES));
  }
  yield decoder.end();
}
