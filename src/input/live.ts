/** Notices when a live input, such as `dmesg -w`, keeps its reader waiting. */

export const PAUSE: unique symbol = Symbol('pause');

const PAUSE_MS = 200;
/** An input that gives this much between two pauses is a file in a pipe, however slowly it comes. */
const BULK_LENGTH = 128 * 1024;

/** The pieces, and a `PAUSE` for each fifth of a second that was spent waiting for them. */
export async function* withPauses<Piece extends { length: number }>(
  pieces: AsyncIterable<Piece>,
): AsyncGenerator<Piece | typeof PAUSE> {
  const source = pieces[Symbol.asyncIterator]();
  let [waited, length] = [0, 0];
  let pending: Promise<IteratorResult<Piece>> | undefined;
  try {
    for (;;) {
      const start = performance.now();
      let timer: ReturnType<typeof setTimeout> | undefined;
      pending ??= source.next();
      const paused = new Promise<undefined>((resolve) => {
        timer = setTimeout(() => resolve(undefined), Math.max(0, PAUSE_MS - waited));
      });
      const next = await Promise.race([pending, paused]).finally(() => clearTimeout(timer));
      if (next?.done) return;
      if (next) pending = undefined;
      waited += performance.now() - start;
      length += next?.value.length ?? 0;
      const isPause = !next || waited >= PAUSE_MS;
      if (isPause || length > BULK_LENGTH) [waited, length] = [0, 0];
      if (next) yield next.value;
      if (isPause) yield PAUSE;
    }
  } finally {
    // Behind a read that may never end, closing would wait for ever.
    if (!pending) await source.return?.();
  }
}
