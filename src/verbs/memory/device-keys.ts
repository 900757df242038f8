import { KeyTable, type TableKey } from '../../sandbox/key-table.js';
import type { Resource } from '../resource.js';

/** Bytes under a key. It serves as a local buffer and as a remote one, in ordinary requests and in raw WQEs. */
export interface MemoryRange {
  readonly address: bigint;
  readonly length: number;
  readonly lkey: number;
  readonly rkey: number;
}

/** Every key made through one device object. On mlx5 an object's lkey and rkey are the same. */
export class DeviceKeys {
  /** For the validator. */
  readonly table = new KeyTable();
  /** A region can be imported twice, or into the context that has it. Its key is known while any of those is open. */
  readonly #owners = new Map<number, Set<Resource>>();

  publish(owner: Resource, facts: TableKey): void {
    this.#owners.set(facts.key, (this.#owners.get(facts.key) ?? new Set()).add(owner));
    this.table.set(facts);
  }

  withdraw(owner: Resource, key: number): void {
    const owners = this.#owners.get(key);
    owners?.delete(owner);
    if (owners?.size) return;
    this.#owners.delete(key);
    this.table.delete(key);
  }

  ownerOf(key: number): Resource | undefined {
    return this.#owners.get(key)?.values().next().value;
  }
}
