import { InputError } from '../../base/errors.js';
import { concatBytes, startsWithBytes } from './bytes.js';

const GZIP_MAGIC = [0x1f, 0x8b, 0x08];

export type Chunks = AsyncIterable<Uint8Array> | Iterable<Uint8Array>;

export function isGzip(bytes: Uint8Array): boolean {
  return startsWithBytes(bytes, GZIP_MAGIC);
}

/** Passes chunks on, decompressed if they are gzip. */
export async function* gunzipIfNeeded(chunks: Chunks): AsyncGenerator<Uint8Array> {
  const source = (async function* () {
    yield* chunks;
  })();
  try {
    let head: Uint8Array = new Uint8Array();
    while (head.length < GZIP_MAGIC.length) {
      const next = await source.next();
      if (next.done) break;
      head = head.length === 0 ? next.value : concatBytes([head, next.value]);
    }
    const whole = (async function* () {
      yield head;
      yield* source;
    })();
    yield* isGzip(head) ? gunzip(whole) : whole;
  } finally {
    await source.return();
  }
}

/** Small writes bound the memory that one write can inflate to. */
const WRITE_BYTES = 16 * 1024;

async function* gunzip(source: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
  const { readable, writable } = new DecompressionStream('gzip');
  const writer = writable.getWriter();
  const reader = readable.getReader();
  let sourceError: unknown;
  const feed = async (): Promise<void> => {
    for await (const chunk of source) {
      for (let at = 0; at < chunk.length; at += WRITE_BYTES) {
        // A failed write also fails the next read, which reports it.
        const isWritten = await succeeds(writer.write(new Uint8Array(chunk.subarray(at, at + WRITE_BYTES))));
        if (!isWritten) return;
      }
    }
    await succeeds(writer.close());
  };
  feed().catch((error: unknown) => {
    sourceError = error;
    return succeeds(writer.abort(error));
  });
  try {
    for (let next = await reader.read(); !next.done; next = await reader.read()) yield next.value;
  } catch {
    throw sourceError ?? new InputError('the gzip data is damaged or cut off');
  } finally {
    await succeeds(reader.cancel());
  }
}

function succeeds(work: Promise<unknown>): Promise<boolean> {
  return work.then(
    () => true,
    () => false,
  );
}
