import { choice, listOf } from '../../base/values.js';
import type { Access } from '../../wqe/index.js';

// In the order of their bits in ibv_access_flags.
const RIGHTS = ['localWrite', 'remoteWrite', 'remoteRead', 'remoteAtomic', 'bindWindow'] as const;

/** A region may also allow windows to be bound over it. */
export type RegionAccess = Access | 'bindWindow';

export const REMOTE_ACCESS: readonly Access[] = ['remoteWrite', 'remoteRead', 'remoteAtomic'];

/** A copy, which no getter stands behind. */
export function checkedAccess<Right extends RegionAccess>(access: readonly Right[]): Right[] {
  return listOf('access', access, (right) => RIGHTS[choice('access', right, RIGHTS)] as Right);
}

export function accessFlags(access: readonly RegionAccess[]): number {
  return checkedAccess(access).reduce((flags, right) => flags | (1 << RIGHTS.indexOf(right)), 0);
}

export function accessOfFlags(flags: number): Access[] {
  return RIGHTS.filter((_, bit) => flags & (1 << bit)).filter((right) => right !== 'bindWindow');
}
