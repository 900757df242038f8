/** Words of which every header and report has one. The zeros are for rows too narrow to count as a run. */
const KEYWORDS = '[cw]qe|synd|vendor|completion|polling|"hex"|000: ';

/** Cards whose programs print the same reports as mlx5's, with codes that mean other things. */
export const OTHER_DEVICES =
  'mlx4|mthca|bnxt_re|irdma|hns_|hfi1|qedr|cxgb4|erdma|ionic_|rdmap\\d|efa_\\d|rxe_?\\d|siw_?\\d';

const OTHER_DEVICE = new RegExp(String.raw`\b(?:${OTHER_DEVICES})\w*`, 'i');

export function otherDeviceIn(text: string): string | undefined {
  return OTHER_DEVICE.exec(text)?.[0];
}

/** Eight bytes with a space between each. */
const MIN_RUN = 23;

const IS_RUN_CHARACTER = new Uint8Array(0x10000);
for (const character of '0123456789abcdefABCDEFxX,\\ \t\u00a0\ufffd') IS_RUN_CHARACTER[character.charCodeAt(0)] = 1;

/**
 * Finds the next place in a large piece of text that is worth reading line by line. Nearly all of a big log is not,
 * and this is what keeps reading it close to the cost of splitting it into lines.
 */
export class Skimmer {
  #keywords = new RegExp(`${KEYWORDS}|\\bmlx5|${OTHER_DEVICES}`, 'gi');
  #text = '';
  #nextKeyword = -1;
  #nextRun = -1;

  /** Once the log has named an mlx5 card, other cards' names decide nothing. */
  ignoreDeviceNames(): void {
    this.#keywords = new RegExp(KEYWORDS, 'gi');
  }

  start(text: string): void {
    this.#text = text;
    this.#nextKeyword = -1;
    this.#nextRun = -1;
  }

  /** The start of the first such line at or after the line start `from`, or the text's length. */
  nextLine(from: number): number {
    const text = this.#text;
    if (this.#nextKeyword < from) {
      this.#keywords.lastIndex = from;
      this.#nextKeyword = this.#keywords.exec(text)?.index ?? text.length;
    }
    if (this.#nextRun < from) this.#nextRun = findRun(text, from);
    const found = Math.min(this.#nextKeyword, this.#nextRun);
    return found === text.length ? found : text.lastIndexOf('\n', found) + 1;
  }
}

/** Looks backwards from where a run would have to end, so that it reads only a few characters in every 23. */
function findRun(text: string, from: number): number {
  for (let last = from + MIN_RUN - 1; last < text.length; ) {
    const beforeRun = last - MIN_RUN;
    let at = last;
    while (at > beforeRun && IS_RUN_CHARACTER[text.charCodeAt(at)] === 1) at--;
    if (at === beforeRun) return last;
    last = at + MIN_RUN;
  }
  return text.length;
}

export function countLines(text: string, from: number, to: number): number {
  let count = 0;
  for (let at = text.indexOf('\n', from); at >= 0 && at < to; at = text.indexOf('\n', at + 1)) count++;
  return count;
}
