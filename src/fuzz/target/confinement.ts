// On a real card a WQE is posted only if it cannot name anything that is not the fuzzer's own.

import { Opcode, opcodeInfo } from '../../format/opcodes.js';
import { wqe } from '../../wqe/index.js';
import { claimedBytes, type FuzzCase, type FuzzTransport } from '../cases/case.js';
import { Fields, Kind, named } from '../cases/fields.js';
import { seededOpcodes } from '../cases/seeds.js';
import { StagedWqe, walked } from '../cases/staged-wqe.js';
import { routeOf } from '../cases/testbed.js';
import { changesPath, hasUsualMask } from '../model/gaps.js';
import type { Profile } from '../model/profile.js';

const KNOWN_OPCODES: readonly number[] = seededOpcodes.map((name) => Opcode[name]);
const LOCAL_SHAPES: readonly unknown[] = ['nop', 'umr', 'memoryToMemory'];
const INLINE_LIST = named('umr', 'flags', 'inline');
const MASKED_OPMODS: readonly number[] = [8, 9];

function hasKnownOpmod(staged: StagedWqe, shape: string | undefined): boolean {
  const opmod = staged.get(Fields.opmod);
  if (shape === 'maskedAtomic') return MASKED_OPMODS.includes(opmod);
  return opmod === (shape === 'memoryToMemory' ? 1 : 0);
}

/** A UMR could move a key to another protection domain, or give it pages by their physical addresses. */
function isHarmlessUmr(staged: StagedWqe): boolean {
  const control = staged.find(Kind.umr);
  if (control === 0 || staged.find(Kind.mkey) === 0 || staged.find(Kind.mtt) !== 0 || staged.find(Kind.bsf) !== 0)
    return false;
  return hasUsualMask(staged) && (staged.get(Fields.umrFlags, control) & INLINE_LIST) !== 0;
}

export class Confinement {
  readonly #ownRoute = new StagedWqe();

  constructor(private readonly profile: Profile) {}

  allows({ transport, steps }: FuzzCase): boolean {
    return steps.every(
      (step) => claimedBytes(step) <= step.bytes.length && this.#allowsWqe(walked(step.bytes, transport), transport),
    );
  }

  #allowsWqe(staged: StagedWqe, transport: FuzzTransport): boolean {
    const opcode = staged.get(Fields.opcode);
    const shape = opcodeInfo[opcode]?.shape;
    // An opcode that no public source assigns may still mean something to the card.
    if (transport === 'eth' || !KNOWN_OPCODES.includes(opcode) || !hasKnownOpmod(staged, shape)) return false;
    if (shape === 'umr') return isHarmlessUmr(staged);
    if (shape === 'memoryToMemory') return this.profile.maxMemcpyBytes > 0;
    return (
      LOCAL_SHAPES.includes(shape) || transport === 'rc' || transport === 'uc' || this.#goesToOwnPeer(staged, transport)
    );
  }

  #goesToOwnPeer(staged: StagedWqe, transport: FuzzTransport): boolean {
    const own = this.#ownRoute.load(wqe.send({ qpn: 0, route: routeOf(transport) }).bytes).walk(transport);
    const at = staged.find(own.kindAt(1));
    if (at === 0) return false;
    if (transport === 'xrc') return staged.get(Fields.srqn, at) === own.get(Fields.srqn, at);
    const isWhole =
      staged.get(Fields.extended, at) === 0 ? this.profile.linkLayer === 'ib' : staged.find(Kind.avExtension) !== 0;
    return (
      isWhole &&
      !changesPath(staged) &&
      [Fields.destination, Fields.lid].every((field) => staged.get(field, at) === own.get(field, at))
    );
  }
}
