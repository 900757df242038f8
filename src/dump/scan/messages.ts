/** Finds the messages that report a failure in words, also when they are wrapped over lines or glued into one. */
import type { LogFormat, MessageFormat, Reading } from '../format.js';
import { formats } from '../formats.generated.js';
import { type Collector, defined } from '../found.js';
import { GENERAL_STEMS, readAnyProgram } from '../general/index.js';
import { ABOUT_RDMA, goesOnFrom, isSourceCode, isWriting } from '../general/prose.js';
import { unquoted } from './clean.js';
import { Reports } from './reports.js';
import { StemFinder } from './stems.js';

/** A mailer wraps the longest of these messages into four lines. */
const MAX_JOINED_LINES = 4;
const MAX_MESSAGE_LENGTH = 2000;
const LEADS_ON = /status|completion|event|error|fail/i;

export const stems: StemFinder = new StemFinder([...formats.flatMap((format) => format.stems), ...GENERAL_STEMS]);

interface Candidate {
  format: LogFormat;
  message: MessageFormat;
}

interface Unfinished {
  /** Programs that have copied each other start alike. */
  candidates: Candidate[];
  line: number;
  earlier: string;
  parts: string[];
}

export class MessageFinder {
  readonly #collector: Collector;
  readonly #reports: Reports;
  #unfinished: Unfinished | undefined;
  #wasFailure = false;

  constructor(collector: Collector) {
    this.#collector = collector;
    this.#reports = new Reports(collector);
  }

  get isWaiting(): boolean {
    return this.#unfinished !== undefined;
  }

  /** Returns whether the line was part of a message. */
  read(text: string, line: number, earlier: string): boolean {
    const wasFailure = this.#wasFailure;
    this.#wasFailure = this.#read(
      text.slice(0, MAX_MESSAGE_LENGTH),
      line,
      earlier.slice(-MAX_MESSAGE_LENGTH),
      wasFailure,
    );
    return this.#wasFailure;
  }

  #read(text: string, line: number, earlier: string, wasFailure: boolean): boolean {
    const joined = `${earlier} ${unquoted(text)} `;
    const hasStem = stems.isIn(joined);
    const starting = hasStem ? candidatesIn(text) : [];
    const wasWaiting = this.isWaiting;
    if (this.#continueUnfinished(text, line, starting)) return true;
    if (!hasStem) return this.#reports.addDetails(text, line);
    // The opening words themselves may have been wrapped.
    const [spanning] = wasWaiting ? [] : candidatesIn(joined.trimEnd());
    if (spanning && spanning.message !== starting[0]?.message && !spanning.message.start.test(earlier)) {
      this.#begin(joined.trimEnd(), line - 1, '');
      return true;
    }
    const found = splitMessages(text).filter((part) => this.#begin(part, line, earlier));
    if (found.length > 0 || this.#reports.addDetails(text, line)) return true;
    return !wasFailure && !wasWaiting && mayBeWrapped(earlier, text) && this.#readAny(joined.trimEnd(), line - 1, '');
  }

  #begin(text: string, line: number, earlier: string): boolean {
    const candidates = candidatesIn(text);
    if (candidates.length === 0) return this.#readAny(text, line, earlier);
    this.giveUp();
    const unfinished = { candidates, line, earlier, parts: [text] };
    this.#unfinished = this.#finish(unfinished, text, line) ? undefined : unfinished;
    return true;
  }

  #readAny(text: string, line: number, earlier: string): boolean {
    const general = readAnyProgram(text);
    if (!general || goesOnFrom(earlier, text)) return false;
    const format = formats.find(({ signature }) => signature?.test(text));
    const own: Reading = format?.details?.(text) ?? {};
    const reading = {
      ...general,
      ...own,
      fields: { ...general.fields, ...defined(own.fields ?? {}) },
      origin: { ...general.origin, ...defined(own.origin ?? {}) },
    };
    this.#reports.add(reading, { program: format?.program, text, prefix: text, earlier, line, lastLine: line });
    return true;
  }

  /** Settles a message whose end never came. */
  giveUp(): void {
    const unfinished = this.#unfinished;
    this.#unfinished = undefined;
    if (!unfinished) return;
    const { candidates, line, earlier, parts } = unfinished;
    const [text = ''] = parts;
    // UCX's name for an opcode that it does not know is empty, so a message that lacks only that is whole.
    if (this.#finish(unfinished, `${text} unnamed`, line)) return;
    const isRead = parts.filter((part, index) => this.#readAny(part, line + index, earlier)).length > 0;
    const { format, message } = candidates[0] as Candidate;
    if (isRead || message.addsTo || isSourceCode(text)) return;
    // Its first words alone may be anybody's.
    const isSurelyCut = /\d/.test(text.slice(text.search(message.start))) || format.signature?.test(text);
    this.#collector.problem({
      kind: isSurelyCut ? 'cut-off' : 'unrecognised',
      line,
      message: `this report from ${format.program} is cut off before its codes`,
    });
  }

  #continueUnfinished(text: string, line: number, starting: readonly Candidate[]): boolean {
    const unfinished = this.#unfinished;
    if (!unfinished) return false;
    const goesOn = ({ message: { goesOn: rest } }: Candidate): boolean =>
      rest?.test(text) === true && !rest.test(unfinished.parts.join());
    if (starting.length === 0 || unfinished.candidates.some(goesOn)) {
      unfinished.parts.push(unquoted(text));
      // A mailer wraps between words and a terminal anywhere.
      if ([' ', ''].some((joint) => this.#finish(unfinished, unfinished.parts.join(joint), line))) {
        this.#unfinished = undefined;
        return true;
      }
      if (unfinished.parts.length >= MAX_JOINED_LINES) this.giveUp();
      return true;
    }
    this.giveUp();
    return false;
  }

  #finish({ candidates, line, earlier }: Unfinished, text: string, lastLine: number): boolean {
    for (const { format, message } of candidates) {
      const match = (message.whole ?? message.start).exec(text);
      if (!match) continue;
      const reading = message.read(match.groups ?? {}, text, earlier);
      const prefix = text.slice(0, match.index) || text;
      this.#reports.add(reading, { program: format.program, message, text, prefix, earlier, line, lastLine });
      return true;
    }
    return false;
  }
}

/** Whether two lines that said nothing alone may be one message that the general reader knows. */
function mayBeWrapped(earlier: string, text: string): boolean {
  if (earlier === '' || isWriting(earlier) || isWriting(text)) return false;
  const leadsOn = !stems.isIn(`${text} `) || LEADS_ON.test(earlier) || ABOUT_RDMA.test(earlier);
  return leadsOn && !readAnyProgram(earlier);
}

function candidatesIn(text: string): Candidate[] {
  return formats.flatMap((format) => {
    const message = format.messages?.find(({ start }) => start.test(text));
    return message ? { format, message } : [];
  });
}

/** Where one message ends, or the next begins, in lines that were glued together. */
const BETWEEN_MESSAGES = new RegExp(
  [
    String.raw`(?=\[[a-z][\w.-]{0,80}:\d+ *:\d+(?::\d+)?\])`,
    String.raw`(?<![\w.-])(?=[a-z][\w.-]{0,80}:\d+:\d+ \[\d+\] )`,
    String.raw`(?<=hw_synd \d{1,2}/\d{1,3}\))(?= *(?:RC|DCI|UD|SRQ) QP)`,
    String.raw`(?<=vendor err \d{1,3})(?=[a-wyz])`,
    String.raw`(?<=qp_idx \d{1,3}|syndrom 0x\w\w|vendor syndrome:? 0x\w\w)(?![\d,)]|\s*$)(?=.*(?:status|cqe))`,
  ].join('|'),
  'i',
);

/** A line, cut into the messages that were glued into it. The first keeps the line's prefix. */
function splitMessages(text: string): string[] {
  const [prefix = '', first = '', ...others] = text.split(BETWEEN_MESSAGES);
  return first && candidatesIn(prefix).length > 0 ? [prefix, first, ...others] : [prefix + first, ...others];
}
