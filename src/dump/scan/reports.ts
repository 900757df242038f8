/** Makes one report of each failure, though a program may tell it in several lines and a framework may tell it again. */
import { type CqeFields, statusNamed } from '../../format/statuses.js';
import type { MessageFormat, Reading } from '../format.js';
import {
  type Collector,
  contradicts,
  defined,
  type FoundNotice,
  type FoundReport,
  type Notice,
  type Origin,
} from '../found.js';
import { PROBING } from '../general/prose.js';
import { detailsOf } from '../general/statuses.js';
import { originIn, processOf } from './prefix.js';

/** How many lines of other ranks may come between the lines of one process about one failure. */
const PROCESS_REACH = 100;
/** And how many, where nothing names the process. */
const NEIGHBOUR_REACH = 6;
const MAX_CODE = 0xff;
const MAX_QUOTABLE = 1000;
const LAST_ERROR = /\bLast\s+error:/i;
/** A line that goes on with the fields of the failure above it. */
const MORE_FIELDS = /vend(?:or)?[\s_]*(?:err|synd|code)|^[^a-z]*qp(?:[\s_]*num\w*|n)?["']?\s*[:=]/i;

export interface Source {
  program: string | undefined;
  /** The general reader has none. */
  message?: MessageFormat;
  text: string;
  prefix: string;
  earlier: string;
  line: number;
  lastLine: number;
}

type Told = FoundReport | FoundNotice;

interface Recent {
  found: Told;
  process: string;
  /** How it has been told so far. The same wording again is another failure. */
  wordings: (MessageFormat | string)[];
}

const factsOf = (found: Told): object =>
  found.type === 'notice' ? found.notice : { ...found.fields, status: found.status };
const cardOf = ({ device }: Origin): string | undefined => device?.replace(/:\d$/, '');
const placesOf = ({ origin }: Told): object => ({
  host: origin.host,
  rank: origin.rank,
  peer: origin.peer,
  card: cardOf(origin),
});

export class Reports {
  readonly #collector: Collector;
  #recent: Recent[] = [];
  /** Details that came before their report. */
  #leads: Recent[] = [];
  readonly #quotable = new Set<string>();

  constructor(collector: Collector) {
    this.#collector = collector;
  }

  add(reading: Reading, source: Source): void {
    const { message, text, line } = source;
    if (reading.notice?.kind === 'command' && PROBING.test(text)) return;
    const told: Recent = {
      found: toFound(reading, source),
      process: processOf(source.prefix),
      wordings: [message ?? text.replace(/0x[\da-f]+|[^a-z]+/gi, '')],
    };
    const isInReach = ({ found }: Recent): boolean => line - found.lastLine <= PROCESS_REACH;
    if (this.#recent.length > 2 * PROCESS_REACH) this.#recent = this.#recent.slice(-PROCESS_REACH);
    if (message?.addsTo === 'after') {
      this.#leads = [...this.#leads.filter(isInReach).slice(-PROCESS_REACH), told];
    } else if (message?.addsTo === 'before') {
      const open = this.#recent.filter((each) => isInReach(each) && isOpenTo(each, told));
      const first =
        open.findLast(({ process }) => process === told.process) ??
        open.findLast(({ process }) => !process || !told.process);
      if (first) merge(first, told);
    } else if (isFailure(told.found) && !this.#isQuotation(told.found, reading, source)) {
      const lead = this.#leads.findLast((each) => isInReach(each) && each.process === told.process);
      this.#leads = this.#leads.filter((each) => each !== lead);
      if (lead) merge(told, lead);
      const first = this.#recent.findLast((each) => isSameFailure(each, told));
      if (first) {
        merge(first, told);
        return;
      }
      this.#recent.push(told);
      this.#collector.found(told.found);
    }
  }

  /** Takes a line that has no status, and returns whether it added to the report above it. */
  addDetails(text: string, line: number): boolean {
    const { found, wordings = [] } = this.#recent.at(-1) ?? {};
    if (found?.type !== 'report' || line - found.lastLine > NEIGHBOUR_REACH) return false;
    if (typeof wordings[0] !== 'string' || !MORE_FIELDS.test(text)) return false;
    Object.assign(found.fields, { ...defined(detailsOf(text, found.status).fields ?? {}), ...found.fields });
    found.lastLine = line;
    return true;
  }

  /** PyTorch and others quote NCCL's last warning in their own error. */
  #isQuotation(found: Told, reading: Reading, { earlier, text }: Source): boolean {
    const key = JSON.stringify([factsOf(found), found.origin.peer]);
    if (reading.isQuotation || LAST_ERROR.test(earlier) || LAST_ERROR.test(text)) return this.#quotable.has(key);
    if (this.#quotable.size >= MAX_QUOTABLE) this.#quotable.clear();
    this.#quotable.add(key);
    return false;
  }
}

function toFound(reading: Reading, { program, message, prefix, line, lastLine }: Source): Told {
  const origin = {
    ...defined<Origin>({ line, program, ...originIn(prefix) }),
    ...defined<Origin>(reading.origin ?? {}),
  };
  const { notice, status, side, isEfa, isRoutine } = reading;
  if (notice) return { type: 'notice', line, lastLine, origin, notice: defined<object>(notice) as Notice };
  const fields = defined<CqeFields>({ syndrome: statusNamed(status)?.syndrome, ...reading.fields });
  const isDeviceNeutral = message ? message.isDeviceNeutral : true;
  return defined<FoundReport>({
    type: 'report',
    line,
    lastLine,
    origin,
    fields,
    status,
    side,
    isEfa,
    isRoutine,
    isDeviceNeutral,
  });
}

function isFailure(found: Told): boolean {
  if (found.type === 'notice') return true;
  const { syndrome = 0, vendorSyndrome = 0 } = found.fields;
  if (found.status) return found.status !== 'success';
  return (
    (syndrome > 0 || (vendorSyndrome > 0 && !found.isDeviceNeutral)) && Math.max(syndrome, vendorSyndrome) <= MAX_CODE
  );
}

function isOpenTo(earlier: Recent, later: Recent): boolean {
  const isNewWording = !later.wordings.some((wording) => earlier.wordings.includes(wording));
  return (
    isNewWording &&
    earlier.found.type === later.found.type &&
    !contradicts(factsOf(earlier.found), factsOf(later.found))
  );
}

function isSameFailure(earlier: Recent, later: Recent): boolean {
  const isOneProcess = earlier.process !== '' && earlier.process === later.process;
  if (later.found.line - earlier.found.lastLine > (isOneProcess ? PROCESS_REACH : NEIGHBOUR_REACH)) return false;
  if (!isOneProcess && earlier.process !== '' && later.process !== '') return false;
  const [one, other] = [earlier.found, later.found];
  // One gives a status that has no syndrome, and the other a syndrome.
  if (one.type === 'report' && other.type === 'report' && one.fields.syndrome !== other.fields.syndrome) return false;
  return isOpenTo(earlier, later) && !contradicts(placesOf(one), placesOf(other));
}

/** What was said first stands, and the rest fills its gaps. */
function merge({ found, wordings }: Recent, more: Recent): void {
  const other = more.found;
  wordings.push(...more.wordings);
  found.lastLine = Math.max(found.lastLine, other.lastLine);
  found.origin = { ...other.origin, ...found.origin };
  if (found.type === 'notice' && other.type === 'notice') found.notice = { ...other.notice, ...found.notice };
  if (found.type !== 'report' || other.type !== 'report') return;
  Object.assign(found.fields, { ...other.fields, ...found.fields });
  found.side ??= other.side;
  found.isEfa ||= other.isEfa;
  found.isDeviceNeutral &&= other.isDeviceNeutral;
  found.isRoutine &&= other.isRoutine;
}
