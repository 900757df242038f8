import { wqe } from '../../wqe/index.js';
import { Fields, Kind, named } from '../cases/fields.js';
import type { StagedWqe } from '../cases/staged-wqe.js';
import {
  CLIENT_QPN,
  firstConfiguration,
  INDIRECT_ENTRIES,
  Keys,
  type TestbedKey,
  testbedKeys,
} from '../cases/testbed.js';
import { USUAL_MASK } from '../model/gaps.js';
import { LOW_WORD } from '../model/key-map.js';
import type { Relocation } from './relocation.js';
import type { SendQueue } from './send-queue.js';
import type { SharedResources } from './shared.js';

const UNBOUND = named('mkey', 'qpn', 'unbound');
const INLINE_LIST = named('umr', 'flags', 'inline');

interface LiveKey {
  readonly resource: { close(): void };
  /** A UMR that puts back all that libmlx5's UMRs can change. */
  readonly restoration: Uint8Array;
}

/** One target pair's windows and indirect keys. */
export class MovableKeys {
  readonly #live: (LiveKey | undefined)[] = [];

  /** `server` is the queue that `peerWindow` is bound to, if to any. */
  constructor(
    private readonly shared: SharedResources,
    private readonly relocation: Relocation,
    private readonly server: SendQueue | undefined,
  ) {
    for (const [position, { kind }] of testbedKeys.entries()) if (kind !== 'region') this.#renew(position);
  }

  /** Gives a key its first state again. An unusual UMR, or any on a card, may have changed more than one can put back. */
  restore(position: number, wasUsual: boolean): void {
    const live = this.#live[position];
    if (live && wasUsual && !this.shared.confined) this.shared.helper.runOwnWqe('restore a key', live.restoration);
    else if (live) this.#renew(position);
  }

  close(): void {
    for (const position of this.#live.keys()) this.#destroy(position);
  }

  #destroy(position: number): void {
    const live = this.#live[position];
    live?.resource.close();
    if (live) this.shared.arena.staleKey = this.relocation.keys[position] as number;
  }

  #renew(position: number): void {
    const { arena, helper, stagedWqes } = this.shared;
    const staged = stagedWqes[0] as StagedWqe;
    const key = testbedKeys[position] as TestbedKey;
    this.#destroy(position);
    const resource =
      key.kind === 'window'
        ? arena.pd.allocWindow(key === Keys.sharedWindow ? 1 : 2)
        : arena.pd.createIndirectKey({ maxEntries: INDIRECT_ENTRIES });
    this.relocation.keys[position] = resource.rkey;
    arena.noteKey(resource.rkey);

    const configuration = firstConfiguration(key);
    const owner = key === Keys.peerWindow ? this.server : undefined;
    this.relocation.apply(
      staged
        .load((configuration ?? wqe.localInvalidate({ qpn: CLIENT_QPN, signaled: true, key: key.key })).bytes)
        .walk('rc'),
    );
    const [control, context] = [staged.find(Kind.umr), staged.find(Kind.mkey)];
    staged.set(Fields.keyQpn, context, owner?.endpoint.qp.number ?? UNBOUND);
    staged.set(Fields.keyByte, context, resource.rkey);
    staged.set(Fields.qpn, 0, (owner ?? helper).endpoint.qp.number);
    if (configuration) (owner ?? helper).runOwnWqe(`configure ${key.name}`, staged.copy());

    staged.set(Fields.qpn, 0, helper.endpoint.qp.number);
    staged.set(Fields.umrFlags, control, INLINE_LIST);
    staged.set(Fields.umrMask, control + LOW_WORD, USUAL_MASK);
    this.#live[position] = { resource, restoration: staged.bytes.slice(0, staged.length) };
  }
}
