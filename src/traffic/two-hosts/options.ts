import { readFileSync, readlinkSync } from 'node:fs';
import type { TrafficOptions } from '../run.js';
import type { TcpAddress } from './address.js';

export interface TwoHostOptions extends Omit<TrafficOptions, 'device' | 'signal'> {
  readonly device?: string;
  readonly address: TcpAddress;
  readonly token: string;
}

/** Software NICs reach each other only where this is the same: one kernel, one network namespace, one user. */
export function placeOfSoftwareNic(): string {
  const bootId = readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  return `${bootId} ${readlinkSync('/proc/self/ns/net')} ${process.geteuid?.()}`;
}
