/** The checker of `wqekit run --check`, for the software NIC in this very process. */
import { createRequire } from 'node:module';
import { EnvironmentError } from '../base/errors.js';
import { nativeFile } from '../setup/artifacts.js';
import type { RunFinding } from './findings.js';
import { Judge } from './judge.js';
import { RecordReader } from './records.js';

/** The calls of native/nic/node/journal.cpp. */
interface Journals {
  openJournal(): number;
  /** Runs the device unless it is stepped, and has it look for what only shows when nothing happens. */
  settleJournal(): void;
  /** Returns how many bytes of records it has put in the buffer, or -1 if some were lost. */
  readJournal(journal: number, buffer: Uint8Array): number;
  closeJournal(journal: number): void;
}

const READ_INTERVAL_MS = 100;
/** Beyond this many between two calls of `take`, only the first of each mistake is kept. */
const MAX_FINDINGS = 10_000;

export interface NicCheck extends Disposable {
  /** The findings since the last call, oldest first. */
  take(): RunFinding[];
  /** Stops checking. Findings that have not been taken are lost. */
  close(): void;
}

/**
 * Checks all that the software NIC does from now on, on every card and in every thread. Devices may be open already.
 * `take` throws an EnvironmentError if about a million WQEs were run without a turn of the event loop or a `take`.
 */
export function checkSoftwareNic(): NicCheck {
  const journals = createRequire(import.meta.url)(nativeFile('nicControl')) as Journals;
  const journal = journals.openJournal();
  const folds = new Set<string>();
  let findings: RunFinding[] = [];
  let isOpen = true;
  let hasOverflowed = false;

  function onFinding(finding: RunFinding): void {
    if (findings.length < MAX_FINDINGS || !folds.has(finding.fold)) findings.push(finding);
    folds.add(finding.fold);
  }

  function fill(buffer: Uint8Array): number {
    const bytes = journals.readJournal(journal, buffer);
    hasOverflowed ||= bytes < 0;
    return Math.max(bytes, 0);
  }

  const reader = new RecordReader(fill, [new Judge({ onFinding }, { wordsRepeats: true })]);
  const readAll = (): void => {
    while (reader.read() === 'full');
  };
  const timer = setInterval(readAll, READ_INTERVAL_MS).unref();

  function take(): RunFinding[] {
    if (!isOpen) throw new TypeError('the check has been closed');
    journals.settleJournal();
    readAll();
    if (hasOverflowed)
      throw new EnvironmentError('the check fell too far behind the software NIC: call take() more often');
    if (reader.problem) throw new EnvironmentError(reader.problem);
    const taken = findings;
    findings = [];
    folds.clear();
    return taken;
  }

  function close(): void {
    if (!isOpen) return;
    isOpen = false;
    clearInterval(timer);
    journals.closeJournal(journal);
    reader.release();
  }

  return { take, close, [Symbol.dispose]: close };
}
