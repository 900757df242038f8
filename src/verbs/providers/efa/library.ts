// The calls of native/addon/efa, and the release of rdma-core that each of libefa's features needs.

import { addon } from '../../native/addon.js';
import type { CreatedCq, CreatedQp, Handle, NativeOptions } from '../../native/calls.js';
import { explaining, notSupported, VerbsError } from '../../native/errors.js';
import type { EfaAddressAttributes, EfaDeviceAttributes, EfaRegionAttributes } from './queries.js';

interface EfaCalls {
  efaLibraryPath(): string;
  efaQueryDevice(device: Handle): Omit<EfaDeviceAttributes, 'capabilities'> & { capabilityFlags: number };
  efaQueryAh(ah: Handle): EfaAddressAttributes;
  efaQueryMr(mr: Handle): EfaRegionAttributes;
  efaCreateCq(device: Handle, options: NativeOptions): CreatedCq;
  efaCreateQp(pd: Handle, options: NativeOptions): CreatedQp;
}

const FIRST_RELEASE_WITH: Readonly<Record<string, number>> = {
  efadv_create_driver_qp: 24,
  efadv_query_device: 26,
  efadv_query_ah: 26,
  efadv_create_qp_ex: 26,
  efadv_create_cq: 43,
  efadv_query_mr: 50,
};

/** From the file's name, such as libefa.so.1.2.44.0. */
export function loadedRelease(): number | undefined {
  const release = /libefa\.so\.1\.\d+\.(\d+)\.\d+$/.exec(addon<EfaCalls>().efaLibraryPath())?.[1];
  return release === undefined ? undefined : Number(release);
}

export function needsRelease(feature: string, release: number): string {
  const path = addon<EfaCalls>().efaLibraryPath();
  const loaded = loadedRelease();
  const present = loaded === undefined ? path || 'no libefa' : `release ${loaded} (${path})`;
  return `${feature} needs rdma-core ${release} or later, and this process has ${present}`;
}

/** Runs `action`. If libefa lacks a function that it needs, the error names the release that brings it. */
export function withLibefa<T>(action: (calls: EfaCalls) => T): T {
  try {
    return action(addon<EfaCalls>());
  } catch (error) {
    if (!(error instanceof VerbsError) || error.code !== 'ENOSYS') throw error;
    const release = FIRST_RELEASE_WITH[error.verb];
    throw release === undefined ? error : notSupported(error.verb, needsRelease('this call', release));
  }
}

/** For the queries, which libefa refuses on any other vendor's objects. */
export function queryLibefa<T>(action: (calls: EfaCalls) => T): T {
  return withLibefa((calls) =>
    explaining(
      () => action(calls),
      ({ code }) => (code === 'EOPNOTSUPP' ? 'not supported: this is not an EFA device' : undefined),
    ),
  );
}
