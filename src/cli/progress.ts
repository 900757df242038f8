const QUIET_MS = 500;
const REDRAW_MS = 100;
const BAR_WIDTH = 24;
const CLEAR_LINE = '\r\x1b[K';

export interface Progress {
  /** `detail` follows the count. */
  update(done: number, total: number, detail?: string): void;
  /** Takes the bar off the screen, so that something else can be printed. A later update draws it again. */
  clear(): void;
}

/** A bar on standard error. It shows only on a terminal, and only once the work has proved long. */
export function progressBar(label: string): Progress {
  const stream = process.stderr;
  const isTerminal = stream.isTTY && process.env.TERM !== 'dumb';
  let nextDraw = Date.now() + QUIET_MS;
  let isShown = false;
  return {
    update(done, total, detail = '') {
      if (!isTerminal || Date.now() < nextDraw) return;
      nextDraw = Date.now() + REDRAW_MS;
      isShown = true;
      const filled = total > 0 ? Math.round(Math.min(done / total, 1) * BAR_WIDTH) : 0;
      const line = `${label} [${'#'.repeat(filled).padEnd(BAR_WIDTH, '-')}] ${done}/${total} ${detail}`;
      stream.write(CLEAR_LINE + line.slice(0, (stream.columns || 80) - 1));
    },
    clear() {
      if (isShown) stream.write(CLEAR_LINE);
      isShown = false;
    },
  };
}
