import { integer, lookUp } from '../../base/values.js';
import { type OpcodeName, opcodes, type Transport, transportNumber } from '../../format/opcodes.js';
import { fieldOf } from '../../format/segments/index.js';

/** The largest value of a field of up to 32 bits. */
export function limitOf(type: string, name: string): number {
  return 2 ** fieldOf(type, name).width - 1;
}

/** Checks a value against its field. It looks the field up, so hot paths keep `limitOf` in a constant instead. */
export function within(type: string, name: string, value: number, label = name): number {
  return integer(label, value, 0, limitOf(type, name));
}

/** A field's named values or bits. */
export function namesOf(type: string, name: string): Readonly<Record<string, number>> {
  const { values, bits } = fieldOf(type, name);
  return values ?? bits ?? {};
}

export function opmodOf(opcode: OpcodeName, name: string): number {
  const { opmods } = opcodes[opcode];
  return lookUp('opmod', name, typeof opmods === 'object' ? opmods : {});
}

export function allowedTransport(opcode: OpcodeName, transport: Transport = 'rc'): Transport {
  transportNumber(transport);
  const allowed = opcodes[opcode].transports;
  if (allowed === undefined || allowed.includes(transport)) return transport;
  throw new RangeError(`${opcode} is not allowed on ${transport}, only on ${allowed.join(', ')}`);
}
