// On a real card a WQE is posted only if it cannot name anything that is not the fuzzer's own.
import { Opcode } from '../../wqe/format/opcodes.js';
import { wqe } from '../../wqe/index.js';
import { claimedBytes, type FuzzCase, type FuzzTransport, opcodeInfo } from '../cases/case.js';
import { Fields, Kind, named } from '../cases/fields.js';
import { routeOf } from '../cases/scene.js';
import { seededOpcodes } from '../cases/seeds.js';
import { Slate } from '../cases/slate.js';
import { changesPath, hasUsualMask } from '../model/gaps.js';
import type { Profile } from '../model/profile.js';

const KNOWN_OPCODES: readonly number[] = seededOpcodes.map((name) => Opcode[name]);
const LOCAL_SHAPES: readonly unknown[] = ['nop', 'umr', 'memoryToMemory'];
const INLINE_LIST = named('umr', 'flags', 'inline');
const MASKED_OPMODS: readonly number[] = [8, 9];

function hasKnownOpmod(slate: Slate, shape: string | undefined): boolean {
  const opmod = slate.get(Fields.opmod);
  if (shape === 'maskedAtomic') return MASKED_OPMODS.includes(opmod);
  return opmod === (shape === 'memoryToMemory' ? 1 : 0);
}

/** A UMR could move a key to another protection domain, or give it pages by their physical addresses. */
function isHarmlessUmr(slate: Slate): boolean {
  const control = slate.find(Kind.umr);
  if (control === 0 || slate.find(Kind.mkey) === 0 || slate.find(Kind.mtt) !== 0 || slate.find(Kind.bsf) !== 0)
    return false;
  return hasUsualMask(slate) && (slate.get(Fields.umrFlags, control) & INLINE_LIST) !== 0;
}

export class Confinement {
  readonly #slate = new Slate();
  readonly #ownRoute = new Slate();

  constructor(private readonly profile: Profile) {}

  allows({ transport, steps }: FuzzCase): boolean {
    return steps.every(
      (step) =>
        claimedBytes(step) <= step.bytes.length &&
        this.#allowsWqe(this.#slate.load(step.bytes).walk(transport), transport),
    );
  }

  #allowsWqe(slate: Slate, transport: FuzzTransport): boolean {
    const opcode = slate.get(Fields.opcode);
    const shape = opcodeInfo[opcode]?.shape;
    // An opcode that no public source assigns may still mean something to the card.
    if (transport === 'eth' || !KNOWN_OPCODES.includes(opcode) || !hasKnownOpmod(slate, shape)) return false;
    if (shape === 'umr') return isHarmlessUmr(slate);
    if (shape === 'memoryToMemory') return this.profile.maxMemcpyBytes > 0;
    return (
      LOCAL_SHAPES.includes(shape) || transport === 'rc' || transport === 'uc' || this.#goesToOwnPeer(slate, transport)
    );
  }

  #goesToOwnPeer(slate: Slate, transport: FuzzTransport): boolean {
    const own = this.#ownRoute.load(wqe.send({ qpn: 0, route: routeOf(transport) }).bytes).walk(transport);
    const at = slate.find(own.kindAt(1));
    if (at === 0) return false;
    if (transport === 'xrc') return slate.get(Fields.srqn, at) === own.get(Fields.srqn, at);
    const isWhole =
      slate.get(Fields.extended, at) === 0 ? this.profile.linkLayer === 'ib' : slate.find(Kind.avExtension) !== 0;
    return (
      isWhole &&
      !changesPath(slate) &&
      [Fields.destination, Fields.lid].every((field) => slate.get(field, at) === own.get(field, at))
    );
  }
}
