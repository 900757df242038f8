// Where a request goes, on each transport.
import type { Transport } from '../../format/opcodes.js';
import type { AddressVector, Route } from '../../wqe/index.js';
import type { Choices } from './choices.js';
import { bits, byteString, subset, wideBits } from './edges.js';

const MAC_BYTES = 6;
const GID_BYTES = 16;
/** Up to the VLAN tag, which is what every card accepts. */
const MIN_HEADER_BYTES = 18;
const MAX_HEADER_BYTES = 80;
const PATHS = ['lid', 'compact', 'grh', 'roce'] as const;

function addressVector(choices: Choices): AddressVector {
  const path = choices.pick('path', PATHS);
  if (path === 'lid' || path === 'compact')
    return { dlid: bits(choices, 'dlid', 16), sl: bits(choices, 'sl', 4), compact: path === 'compact' };
  const grh = {
    dgid: byteString(choices, 'dgid', GID_BYTES),
    gidIndex: bits(choices, 'gidIndex', 8),
    hopLimit: bits(choices, 'hopLimit', 8),
    trafficClass: bits(choices, 'trafficClass', 8),
    flowLabel: bits(choices, 'flowLabel', 20),
  };
  if (path === 'grh') return { dlid: bits(choices, 'dlid', 16), sl: bits(choices, 'sl', 4), grh };
  return { dmac: byteString(choices, 'dmac', MAC_BYTES), udpPort: bits(choices, 'udpPort', 16), grh };
}

function datagram(choices: Choices): { remoteQpn: number; qkey: number; av: AddressVector } {
  return { remoteQpn: bits(choices, 'remoteQpn', 24), qkey: bits(choices, 'qkey', 32), av: addressVector(choices) };
}

function offloads(choices: Choices): { header: Uint8Array; checksum: ('l3' | 'l4')[] } {
  const length = MIN_HEADER_BYTES + choices.upTo('headerLength', MAX_HEADER_BYTES - MIN_HEADER_BYTES);
  return { header: byteString(choices, 'header', length), checksum: subset(choices, ['l3', 'l4']) };
}

export function route(choices: Choices, transport: Transport): Route {
  if (transport === 'rc' || transport === 'uc') return { transport };
  if (transport === 'xrc') return { transport, srqn: bits(choices, 'srqn', 24) };
  if (transport === 'ud') return { transport, ...datagram(choices) };
  if (transport === 'eth') return { transport, ...offloads(choices) };
  if (transport === 'ipoib') return { transport, ...datagram(choices), ...offloads(choices) };
  return { transport, dctn: bits(choices, 'dctn', 24), dcKey: wideBits(choices, 'dcKey'), av: addressVector(choices) };
}
