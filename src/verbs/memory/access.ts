import { choice, listOf } from '../../base/values.js';
import type { Access } from '../../wqe/index.js';

// In the order of their bits in ibv_access_flags.
const RIGHTS = ['localWrite', 'remoteWrite', 'remoteRead', 'remoteAtomic', 'bindWindow'] as const;
// It is no right, and only a region takes it.
const RELAXED_ORDERING = 1 << 20;
const REGION_ACCESS = [...RIGHTS, 'relaxedOrdering'] as const;

/** A region may also allow windows to be bound over it, and let writes to it land in any order. */
export type RegionAccess = Access | 'bindWindow' | 'relaxedOrdering';

export const REMOTE_ACCESS: readonly Access[] = ['remoteWrite', 'remoteRead', 'remoteAtomic'];

/** A copy, which no getter stands behind. */
export function checkedAccess<Right extends RegionAccess>(access: readonly Right[]): Right[] {
  return listOf('access', access, (right) => RIGHTS[choice('access', right, RIGHTS)] as Right);
}

export function accessFlags(access: readonly RegionAccess[]): number {
  return checkedAccess(access).reduce((flags, right) => flags | (1 << choice('access', right, RIGHTS)), 0);
}

export function listOfRegionAccess(access: readonly RegionAccess[]): RegionAccess[] {
  return listOf('access', access, (name) => REGION_ACCESS[choice('access', name, REGION_ACCESS)] as RegionAccess);
}

export function regionFlags(access: readonly RegionAccess[]): number {
  return access.reduce((all, name) => all | (name === 'relaxedOrdering' ? RELAXED_ORDERING : accessFlags([name])), 0);
}

/** IBV_ACCESS_ON_DEMAND. It is no right, and a region keeps it for life. */
export const pagingFlag = (onDemand: boolean | undefined): number => (onDemand ? 1 << 6 : 0);

export function accessOfFlags(flags: number): Access[] {
  return RIGHTS.filter((_, bit) => flags & (1 << bit)).filter((right) => right !== 'bindWindow');
}
