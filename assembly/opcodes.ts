// Reads the generated opcode table: shape, allowed transports, proven transports and traits, then the opmods.
import { OPCODE_TABLE, OpcodeTrait, Shape, Transport } from './layout.generated';

const ROW_BYTES = 8;
const ANY_OPMOD: u32 = 0xffffffff;

function row(opcode: u32): usize {
  return OPCODE_TABLE + opcode * ROW_BYTES;
}

export function shapeOf(opcode: u32): Shape {
  return load<u8>(row(opcode));
}

export function allowedOn(opcode: u32, transport: u32): bool {
  return ((u32(load<u8>(row(opcode), 1)) >> transport) & 1) !== 0;
}

export function completesOn(opcode: u32, transport: u32): bool {
  return ((u32(load<u8>(row(opcode), 2)) >> transport) & 1) !== 0;
}

// @inline
export function hasTrait(opcode: u32, trait: OpcodeTrait): bool {
  return (load<u8>(row(opcode), 3) & trait) !== 0;
}

export function definesOpmod(opcode: u32, opmod: u32): bool {
  const opmods = load<u32>(row(opcode), 4);
  return opmod < 32 ? ((opmods >> opmod) & 1) !== 0 : opmods === ANY_OPMOD;
}

/** RC and UC have no transport segment. */
// @inline
export function hasNoRoute(transport: u32): bool {
  return ((((1 << Transport.Rc) | (1 << Transport.Uc)) >> transport) & 1) !== 0;
}
