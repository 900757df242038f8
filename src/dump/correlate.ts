import { CqeOpcode } from '../format/opcodes.js';
import { FLUSH_SYNDROME } from '../format/statuses.js';
import type { EntryMaker } from './entries.js';
import type { DumpWqe, LogEntry } from './entry.js';
import {
  distance,
  failureIn,
  hasBytes,
  isRequestOf,
  isSummaryOf,
  type LoggedFailure,
  likeliest,
  REACH_LINES,
} from './failures.js';
import type { Found, FoundRaw, FoundRing, FoundWqe, Origin, Problem } from './found.js';
import { wqesOfRing } from './hex/ring.js';
import { efaCqe, noticed } from './reported.js';
import { type Devices, isEfaDevice } from './scan/devices.js';

/** An item is final once the lines are read that can bear on it, or on its neighbours. */
const HOLD_LINES = 2 * REACH_LINES;
const UNNAMED_CARD_NOTE = 'the log does not name the card, and the vendor code means this only on mlx5';

/** Programs rely on getting no others unless they ask. */
const ORIGINAL_KINDS = ['wqe', 'cqe', 'receive'];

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
  readonly #wantsAll: boolean;

  constructor(maker: EntryMaker, devices: Devices, onProblem: (problem: Problem) => void, wantsAll: boolean) {
    this.#wantsAll = wantsAll;
    this.#maker = maker;
    this.#devices = devices;
    this.#onProblem = onProblem;
  }

  add(found: Found): void {
    if (found.type === 'ring') {
      for (const wqe of wqesOfRing(found, this.#failedCounter(found))) this.add(wqe);
      return;
    }
    this.#queue.push(found);
    if (found.type === 'wqe') this.#wqes.push(found);
    const logged = failureIn(found);
    if (!logged) return;
    this.#loggedAs.set(found, logged);
    this.#failures.push(logged);
    if (hasBytes(logged)) this.#dumpedFailures.push(logged);
  }

  /** The entries that nothing from `settledLine` on can change. */
  *release(settledLine: number, holdLines = HOLD_LINES): Generator<LogEntry> {
    if (this.#queue.length === 0) return;
    this.#queue.sort((one, other) => one.line - other.line);
    const firstHeld = this.#queue.findIndex(({ lastLine }) => lastLine + holdLines >= settledLine);
    for (const found of this.#queue.splice(0, firstHeld < 0 ? this.#queue.length : firstHeld)) {
      this.#forgetBefore(found.line - HOLD_LINES);
      if (found.type === 'raw') yield* this.#maker.fromRaw(found);
      const entry = found.type === 'raw' ? undefined : this.#toEntry(found);
      if (entry && (this.#wantsAll || ORIGINAL_KINDS.includes(entry.kind))) yield entry;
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

  #toEntry(found: Exclude<Queued, FoundRaw>): LogEntry | undefined {
    if (found.type === 'json') return this.#maker.fromJson(found);
    if (found.type === 'notice') return noticed(found.notice, found.origin);
    if (found.type === 'wqe') return this.#decodeWqe(found);
    const logged = this.#loggedAs.get(found);
    if (!logged) return this.#maker.cqe(found, found.origin);
    if (found.type === 'report') {
      if (this.#dumpedFailures.some((full) => isSummaryOf(logged, full))) return undefined;
      if (found.isRoutine && !this.#wantsAll) return undefined;
      const otherCard =
        found.isDeviceNeutral && this.#devices.otherCard(found.origin.device, found.lastLine + REACH_LINES);
      if (found.isEfa || (otherCard && isEfaDevice(otherCard))) return efaCqe(found, found.origin);
      if (otherCard) {
        const message = `this failed completion is from ${otherCard}, which is not an mlx5 card`;
        this.#onProblem({ kind: 'unrecognised', line: found.line, message });
        return undefined;
      }
    }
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
      if (summary.found.type === 'report' && summary.found.isRoutine) return false;
      const fulls = this.#dumpedFailures.filter((full) => isSummaryOf(summary, full));
      return likeliest(fulls, summary.found) === logged;
    });
    const origin: Origin = Object.assign(
      {},
      found.origin,
      ...ownSummaries.map((summary) => summary.found.origin),
      found.origin,
    );
    const hasVendorCode = found.type === 'report' && found.isDeviceNeutral && found.fields.vendorSyndrome !== undefined;
    const isCardUnnamed = hasVendorCode && !this.#devices.hasMlx5By(found.lastLine + REACH_LINES);
    return isCardUnnamed ? { ...origin, notes: [...(origin.notes ?? []), UNNAMED_CARD_NOTE] } : origin;
  }

  /** DPDK's summary names the failure that its dump was written for; the queue may hold older ones too. */
  #failedCounter(ring: FoundRing): number | undefined {
    const failures = this.#failures.filter(
      ({ found, fields }) =>
        found.origin.program === ring.origin.program &&
        fields.opcode !== CqeOpcode.RESP_ERR &&
        fields.syndrome !== FLUSH_SYNDROME,
    );
    const near = failures.filter(({ found }) => distance(found, ring) <= REACH_LINES);
    const summary = failures.findLast(
      (failure) => near.some((full) => failure === full || isSummaryOf(failure, full)) && !hasBytes(failure),
    );
    return (summary ?? near[0])?.fields.wqeCounter;
  }
}
