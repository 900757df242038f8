/** The folder in which each process of a hostile run keeps its journal of liberties. */
import { mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { type LibertyTaken, parseJournal } from '../verbs/schedule.js';

export interface JournalEntry extends LibertyTaken {
  readonly pid: string;
}

export class Journals {
  readonly folder: string = mkdtempSync(join(tmpdir(), 'wqekit-liberties-'));

  /** Removes the folder, and gives the entries of all processes, oldest first. */
  collect(): JournalEntry[] {
    try {
      return readdirSync(this.folder)
        .flatMap((pid) =>
          parseJournal(readFileSync(join(this.folder, pid), 'latin1')).map((entry) => ({ ...entry, pid })),
        )
        .sort((one, other) => one.time - other.time);
    } finally {
      rmSync(this.folder, { recursive: true, force: true });
    }
  }
}
