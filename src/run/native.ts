import { createRequire } from 'node:module';
import { nativeFile } from '../setup/artifacts.js';

/** The calls of native/nic/node/launcher.cpp. Loading them gives this process no card. */
export interface Launcher {
  /** From now on, signals sent to this process go to `pid`. While that is 0 they are held. */
  forwardSignalsTo(pid: number): void;
  dieOf(signal: number): void;
  /** Returns an errno. */
  startCollecting(name: string): number;
  /** Fills the buffer with the tap's records, and returns how many bytes they take. */
  collect(buffer: Uint8Array): number;
  hasProcesses(): boolean;
  awaitProcesses(milliseconds: number): void;
  giveVerdicts(guiltyProcess: number): boolean;
  collectNothingNewer(): void;
}

let loaded: Launcher | undefined;

export function launcher(): Launcher {
  loaded ??= createRequire(import.meta.url)(nativeFile('nicControl')) as Launcher;
  return loaded;
}
