import { wqe } from '../../wqe/index.js';
import { Fields, Kind, named } from '../cases/fields.js';
import { CLIENT_QPN, firstConfiguration, INDIRECT_ENTRIES, Keys, type SceneKey, sceneKeys } from '../cases/scene.js';
import type { Slate } from '../cases/slate.js';
import { USUAL_MASK } from '../model/gaps.js';
import { LOW_WORD } from '../model/key-map.js';
import type { Relocation } from './relocation.js';
import type { SendQueue } from './send-queue.js';
import type { Site } from './site.js';

const UNBOUND = named('mkey', 'qpn', 'unbound');
const INLINE_LIST = named('umr', 'flags', 'inline');

interface LiveKey {
  readonly resource: { close(): void };
  /** A UMR that puts back all that libmlx5's UMRs can change. */
  readonly restoration: Uint8Array;
}

/** One lane's windows and indirect keys. */
export class MovableKeys {
  readonly #live: (LiveKey | undefined)[] = [];

  /** `server` is the queue that `peerWindow` is bound to, if to any. */
  constructor(
    private readonly site: Site,
    private readonly relocation: Relocation,
    private readonly server: SendQueue | undefined,
  ) {
    for (const [position, { kind }] of sceneKeys.entries()) if (kind !== 'region') this.#renew(position);
  }

  /** Gives a key its first state again. An unusual UMR, or any on a card, may have changed more than one can put back. */
  restore(position: number, wasUsual: boolean): void {
    const live = this.#live[position];
    if (live && wasUsual && !this.site.confined) this.site.helper.runChore('restore a key', live.restoration);
    else if (live) this.#renew(position);
  }

  close(): void {
    for (const position of this.#live.keys()) this.#destroy(position);
  }

  #destroy(position: number): void {
    const live = this.#live[position];
    live?.resource.close();
    if (live) this.site.arena.staleKey = this.relocation.keys[position] as number;
  }

  #renew(position: number): void {
    const { arena, helper, slates } = this.site;
    const slate = slates[0] as Slate;
    const key = sceneKeys[position] as SceneKey;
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
      slate
        .load((configuration ?? wqe.localInvalidate({ qpn: CLIENT_QPN, signaled: true, key: key.key })).bytes)
        .walk('rc'),
    );
    const [control, context] = [slate.find(Kind.umr), slate.find(Kind.mkey)];
    slate.set(Fields.keyQpn, context, owner?.endpoint.qp.number ?? UNBOUND);
    slate.set(Fields.keyByte, context, resource.rkey);
    slate.set(Fields.qpn, 0, (owner ?? helper).endpoint.qp.number);
    if (configuration) (owner ?? helper).runChore(`configure ${key.name}`, slate.copy());

    slate.set(Fields.qpn, 0, helper.endpoint.qp.number);
    slate.set(Fields.umrFlags, control, INLINE_LIST);
    slate.set(Fields.umrMask, control + LOW_WORD, USUAL_MASK);
    this.#live[position] = { resource, restoration: slate.bytes.slice(0, slate.length) };
  }
}
