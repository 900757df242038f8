import { FLUSH_SYNDROME } from '../causes/causes.js';
import type { DumpEntry, DumpWqe, EntryMaker } from './entries.js';
import {
  distance,
  failureIn,
  hasBytes,
  isBareStatus,
  isRequestOf,
  isSummaryOf,
  type LoggedFailure,
  likeliest,
  REACH_LINES,
} from './failures.js';
import type { Found, FoundRaw, FoundReport, FoundRing, FoundWqe, Origin, Problem } from './found.js';
import { wqesOfRing } from './hex/ring.js';
import { RESPONDER_ERROR } from './hex/shapes.js';
import type { Devices } from './scan/scanner.js';
import { otherDeviceIn } from './scan/skim.js';

/** An item is final once the lines are read that can bear on it, or on its neighbours. */
const HOLD_LINES = 2 * REACH_LINES;
const MAX_QUOTABLE = 1000;
const UNNAMED_CARD_NOTE = 'the log does not name the card, and the vendor code means this only on mlx5';

type Queued = Exclude<Found, FoundRing>;

/** Puts findings in the log's order, merges each summary line with its hex, and joins each CQE to its WQE. */
export class Correlator {
  readonly #maker: EntryMaker;
  readonly #devices: Devices;
  readonly #onProblem: (problem: Problem) => void;
  #queue: Queued[] = [];
  #failures: LoggedFailure[] = [];
  /** Those with bytes. A flood of flushes in words has none, and is then not compared with itself. */
  #dumpedFailures: LoggedFailure[] = [];
  readonly #loggedAs = new WeakMap<Found, LoggedFailure>();
  #wqes: FoundWqe[] = [];
  readonly #decodedWqes = new WeakMap<FoundWqe, DumpWqe>();
  readonly #quotable = new Set<string>();

  constructor(maker: EntryMaker, devices: Devices, onProblem: (problem: Problem) => void) {
    this.#maker = maker;
    this.#devices = devices;
    this.#onProblem = onProblem;
  }

  add(found: Found): void {
    if (found.type === 'ring') {
      for (const wqe of wqesOfRing(found, this.#failedCounter(found))) this.add(wqe);
      return;
    }
    if (found.type === 'report' && this.#isQuotedAgain(found)) return;
    this.#queue.push(found);
    if (found.type === 'wqe') this.#wqes.push(found);
    const logged = failureIn(found);
    if (!logged) return;
    this.#loggedAs.set(found, logged);
    this.#failures.push(logged);
    if (hasBytes(logged)) this.#dumpedFailures.push(logged);
  }

  /** The entries that nothing from `settledLine` on can change. */
  *release(settledLine: number): Generator<DumpEntry> {
    if (this.#queue.length === 0) return;
    this.#queue.sort((one, other) => one.line - other.line);
    const firstHeld = this.#queue.findIndex(({ lastLine }) => lastLine + HOLD_LINES >= settledLine);
    for (const found of this.#queue.splice(0, firstHeld < 0 ? this.#queue.length : firstHeld)) {
      this.#forgetBefore(found.line - HOLD_LINES);
      if (found.type === 'raw') yield* this.#maker.fromRaw(found);
      const entry = found.type === 'raw' ? undefined : this.#toEntry(found);
      if (entry) yield entry;
    }
  }

  #forgetBefore(line: number): void {
    if ((this.#failures[0]?.found.lastLine ?? line) < line - HOLD_LINES) {
      this.#failures = this.#failures.filter(({ found }) => found.lastLine >= line);
      this.#dumpedFailures = this.#failures.filter(hasBytes);
    }
    if ((this.#wqes[0]?.lastLine ?? line) < line - HOLD_LINES)
      this.#wqes = this.#wqes.filter(({ lastLine }) => lastLine >= line);
  }

  #toEntry(found: Exclude<Queued, FoundRaw>): DumpEntry | undefined {
    if (found.type === 'json') return this.#maker.fromJson(found);
    if (found.type === 'wqe') return this.#decodeWqe(found);
    const logged = this.#loggedAs.get(found);
    if (!logged) return this.#maker.cqe(found, found.origin);
    const fuller = isBareStatus(logged) ? this.#failures : this.#dumpedFailures;
    if (!hasBytes(logged) && fuller.some((full) => isSummaryOf(logged, full))) return undefined;
    if (found.type === 'report' && found.isDeviceNeutral && !this.#isAboutMlx5(found)) return undefined;
    const wqe = this.#wqes.find((candidate) => isRequestOf(candidate, logged) && this.#failureOf(candidate) === logged);
    return this.#maker.cqe(found, this.#fullOrigin(logged), wqe && this.#decodeWqe(wqe));
  }

  #failureOf(wqe: FoundWqe): LoggedFailure | undefined {
    const candidates = this.#failures.filter((logged) => isRequestOf(wqe, logged));
    return likeliest(candidates, wqe);
  }

  #decodeWqe(wqe: FoundWqe): DumpWqe {
    const entry = this.#decodedWqes.get(wqe) ?? this.#maker.wqe(wqe, this.#failureOf(wqe));
    this.#decodedWqes.set(wqe, entry);
    return entry;
  }

  /** The summary lines around the hex often name the host, the card or the peer. */
  #fullOrigin(logged: LoggedFailure): Origin {
    const { found } = logged;
    const summaries = hasBytes(logged) ? this.#failures.filter((other) => isSummaryOf(other, logged)) : [];
    const ownSummaries = summaries.filter((summary) => {
      const fulls = this.#dumpedFailures.filter((full) => isSummaryOf(summary, full));
      return likeliest(fulls, summary.found) === logged;
    });
    const origin: Origin = Object.assign(
      {},
      found.origin,
      ...ownSummaries.map((summary) => summary.found.origin),
      found.origin,
    );
    const isCardUnnamed = found.type === 'report' && found.isDeviceNeutral && !this.#namesMlx5(found);
    return isCardUnnamed ? { ...origin, notes: [...(origin.notes ?? []), UNNAMED_CARD_NOTE] } : origin;
  }

  #namesMlx5({ lastLine }: Found): boolean {
    return (this.#devices.firstMlx5Line ?? Number.POSITIVE_INFINITY) <= lastLine + REACH_LINES;
  }

  #isAboutMlx5(report: FoundReport): boolean {
    const { firstOther } = this.#devices;
    const ownDevice = report.origin.device;
    const isOtherNamed = firstOther !== undefined && firstOther.line <= report.lastLine + REACH_LINES;
    const name =
      ownDevice && otherDeviceIn(ownDevice) ? ownDevice : isOtherNamed && !this.#namesMlx5(report) && firstOther.name;
    if (name)
      this.#onProblem({
        kind: 'unrecognised',
        line: report.line,
        message: `this failed completion is from ${name}, which is not an mlx5 card`,
      });
    return !name;
  }

  /** PyTorch and others quote NCCL's last warning in their own error. */
  #isQuotedAgain({ quotable }: FoundReport): boolean {
    if (!quotable) return false;
    if (quotable.isQuotation && this.#quotable.has(quotable.text)) return true;
    if (this.#quotable.size >= MAX_QUOTABLE) this.#quotable.clear();
    if (!quotable.isQuotation) this.#quotable.add(quotable.text);
    return false;
  }

  /** DPDK's summary names the failure that its dump was written for; the queue may hold older ones too. */
  #failedCounter(ring: FoundRing): number | undefined {
    const failures = this.#failures.filter(
      ({ found, fields }) =>
        found.origin.program === ring.origin.program &&
        fields.opcode !== RESPONDER_ERROR &&
        fields.syndrome !== FLUSH_SYNDROME,
    );
    const near = failures.filter(({ found }) => distance(found, ring) <= REACH_LINES);
    const summary = failures.findLast(
      (failure) => near.some((full) => failure === full || isSummaryOf(failure, full)) && !hasBytes(failure),
    );
    return (summary ?? near[0])?.fields.wqeCounter;
  }
}
