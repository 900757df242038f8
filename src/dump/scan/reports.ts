import { type Collector, defined, type FoundReport, type Origin, type ReportedFields } from '../found.js';
import { deviceOf, hostOf, unquoted } from './clean.js';
import { REPORT_FORMATS, type ReportFormat } from './report-formats.js';

const MAY_BE_REPORT = /[cw]qe|synd|completion|polling|status|QP/i;
/** A mailer wraps the longest of these messages into four lines. */
const MAX_JOINED_LINES = 4;
const MAX_MESSAGE_LENGTH = 2000;
/** How many lines of other ranks may come between the halves of UCX's report. */
const HALVES_REACH = 100;
const MAX_CODE = 0xff;

interface Unfinished {
  format: ReportFormat;
  line: number;
  earlier: string;
  parts: string[];
}

/** Finds the messages that report a failed completion in words, also when they are wrapped over several lines. */
export class ReportFinder {
  readonly #collector: Collector;
  #unfinished: Unfinished | undefined;
  #firstHalves: { report: FoundReport; linePrefix: string }[] = [];

  constructor(collector: Collector) {
    this.#collector = collector;
  }

  get isWaiting(): boolean {
    return this.#unfinished !== undefined;
  }

  /** Returns whether the line was part of a report. */
  read(text: string, line: number, earlier: string): boolean {
    const starting = MAY_BE_REPORT.test(text) ? formatStartingIn(text) : undefined;
    const wasWaiting = this.isWaiting;
    if (this.#continueUnfinished(text, line, starting)) return true;
    // The opening words themselves may have been wrapped.
    const joined = `${earlier.slice(-MAX_MESSAGE_LENGTH)} ${unquoted(text).slice(0, MAX_MESSAGE_LENGTH)}`;
    const spanning = !wasWaiting && MAY_BE_REPORT.test(joined) ? formatStartingIn(joined) : undefined;
    if (spanning && spanning !== starting && !spanning.start.test(earlier)) {
      this.#begin(joined, line - 1, '');
      return true;
    }
    if (!starting) return false;
    for (const part of splitMessages(text)) this.#begin(part, line, earlier);
    return true;
  }

  #begin(text: string, line: number, earlier: string): void {
    const format = formatStartingIn(text);
    if (!format) return;
    this.giveUp();
    const unfinished = { format, line, earlier, parts: [text] };
    this.#unfinished = this.#finish(unfinished, text, line) ? undefined : unfinished;
  }

  /** UCX's name for an opcode that it does not know is empty, so a message that lacks only that is whole. */
  giveUp(): void {
    const unfinished = this.#unfinished;
    this.#unfinished = undefined;
    if (!unfinished || this.#finish(unfinished, `${unfinished.parts[0]} unnamed`, unfinished.line)) return;
    const message = `this looks like the start of a report from ${unfinished.format.program}, but its codes are missing`;
    this.#collector.problem({ kind: 'unrecognised', line: unfinished.line, message });
  }

  #continueUnfinished(text: string, line: number, starting: ReportFormat | undefined): boolean {
    const unfinished = this.#unfinished;
    if (!unfinished) return false;
    // The codes of UCX's old one-line form look like the start of the new form.
    const isOwnCodes =
      starting?.half === 'codes' && !/hw_synd/i.test(text) && !unfinished.parts.join().includes('synd');
    if (!starting || isOwnCodes) {
      unfinished.parts.push(unquoted(text).slice(0, MAX_MESSAGE_LENGTH));
      // A mailer wraps between words and a terminal anywhere.
      if ([' ', ''].some((joint) => this.#finish(unfinished, unfinished.parts.join(joint), line))) {
        this.#unfinished = undefined;
        return true;
      }
      if (unfinished.parts.length < MAX_JOINED_LINES) return isOwnCodes;
    }
    this.giveUp();
    return false;
  }

  #finish({ format, line, earlier }: Unfinished, text: string, lastLine: number): boolean {
    const match = format.whole.exec(text);
    if (!match) return false;
    const reading = format.read(match.groups ?? {}, text, earlier);
    const fields = defined<ReportedFields>(reading.fields);
    const prefix = text.slice(0, match.index);
    const origin: Origin = {
      ...defined<Origin>({ line, program: format.program, host: hostOf(prefix), device: deviceOf(prefix) }),
      ...defined<Origin>(reading.origin ?? {}),
    };
    const linePrefix = UCX_PROCESS.exec(prefix)?.[0] ?? '';
    if (format.half === 'queue') {
      this.#addSecondHalf(linePrefix, fields, origin, lastLine);
    } else if (fields.syndrome && Math.max(fields.syndrome, fields.vendorSyndrome ?? 0) <= MAX_CODE) {
      const { side, quotable } = reading;
      const { isDeviceNeutral } = format;
      const report = defined<FoundReport>({
        type: 'report',
        line,
        lastLine,
        origin,
        fields,
        side,
        quotable,
        isDeviceNeutral,
      });
      if (format.half === 'codes') this.#firstHalves = [...this.#recentHalves(line), { report, linePrefix }];
      this.#collector.found(report);
    }
    return true;
  }

  #recentHalves(line: number) {
    return this.#firstHalves.filter(({ report }) => line - report.line <= HALVES_REACH).slice(-HALVES_REACH);
  }

  #addSecondHalf(linePrefix: string, fields: ReportedFields, origin: Origin, lastLine: number): void {
    const waiting = this.#recentHalves(lastLine);
    const first =
      waiting.findLast((half) => half.linePrefix === linePrefix) ??
      waiting.findLast((half) => !half.linePrefix || !linePrefix);
    if (!first) return;
    this.#firstHalves = waiting.filter((half) => half !== first);
    Object.assign(first.report, { lastLine, origin: { ...origin, ...first.report.origin } });
    Object.assign(first.report.fields, fields);
  }
}

function formatStartingIn(text: string): ReportFormat | undefined {
  return REPORT_FORMATS.find(({ start }) => start.test(text));
}

const UCX_PROCESS = /\[[\w.-]+:\d+\s*:\d+(?::\d+)?\]/;
/** Where one message ends, or the next begins, in lines that were glued together. */
const BETWEEN_MESSAGES = new RegExp(
  [
    String.raw`(?=\[[a-z][\w.-]{0,80}:\d+ *:\d+(?::\d+)?\])`,
    String.raw`(?<![\w.-])(?=[a-z][\w.-]{0,80}:\d+:\d+ \[\d+\] )`,
    String.raw`(?<=hw_synd \d{1,2}/\d{1,3}\))(?= *(?:RC|DCI|UD|SRQ) QP)`,
    String.raw`(?<=vendor err \d{1,3})(?=[a-z])`,
    String.raw`(?<=(?:qp_idx \d{1,3}|syndrom 0x\w\w|vendor syndrome:? 0x\w\w))(?!\d)`,
  ].join('|'),
  'i',
);

/** A line, cut into the messages that were glued into it. The first keeps the line's prefix. */
function splitMessages(text: string): string[] {
  const [prefix = '', first = '', ...others] = text.slice(0, MAX_MESSAGE_LENGTH).split(BETWEEN_MESSAGES);
  return formatStartingIn(prefix) ? [prefix, first, ...others] : [prefix + first, ...others];
}
