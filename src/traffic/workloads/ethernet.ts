// Raw Ethernet. Frames are addressed from and to one locally administered address, and carry documentation IP
// addresses, so that on a real port they go no further than the switch.
import { softwareNic } from '../../verbs/index.js';
import type { Message, RequesterPart, Side, Workload } from './workload.js';

const MAC = '020000000001';
const LOCAL_EXPERIMENT = '88b5';
const IPV4 = '0800';

// Version and length; total length, which the card fills in; id; don't fragment; TTL 1 and TCP; checksum; addresses.
const IP_HEADER = ['4500', '0000', '0000', '4000', '0106', '0000', 'c0000201', 'c0000202'];
// The discard port twice; sequence and acknowledgement numbers; length and ACK; window; checksum; urgent pointer.
const TCP_HEADER = ['0009', '0009', '00000000', '00000000', '5010', 'ffff', '0000', '0000'];

// Padded to the 18 bytes that some cards want inside the WQE.
const FRAME_HEADER = Buffer.from([MAC, MAC, LOCAL_EXPERIMENT, '00000000'].join(''), 'hex');
const TSO_HEADER = Buffer.from([MAC, MAC, IPV4, ...IP_HEADER, ...TCP_HEADER].join(''), 'hex');
const MSS = 512;

/** Checks that the next frames on the software NIC's wire hold the payload, in pieces of `pieceSize`. */
function wireTap(side: Side, headerLength: number, pieceSize: number): Pick<RequesterPart, 'verify' | 'close'> {
  if (!side.endpoint.qp.device.simulated) return {};
  const frames: Uint8Array[] = [];
  softwareNic.captureFrames(true);
  softwareNic.takeFrames();
  return {
    verify({ round }: Message): boolean {
      for (const frame of softwareNic.takeFrames()) frames.push(frame);
      const pieces = frames.splice(0, Math.ceil(side.size / pieceSize));
      const payloads = pieces.map((frame, index) => {
        // A short frame may have been padded.
        const length = Math.min(pieceSize, side.size - index * pieceSize);
        return frame.subarray(headerLength, headerLength + length);
      });
      return side.pattern.matches(Buffer.concat(payloads), round);
    },
    close: () => softwareNic.captureFrames(false),
  };
}

const ETHERNET = { transports: ['eth'], sizeUnit: 1, leavesTheHost: true, responder: () => ({}) } as const;

export const ethernetSend: Workload = {
  ...ETHERNET,
  operations: ['send'],
  opcode: 'send',
  requester: (side) => ({
    ...wireTap(side, FRAME_HEADER.length, side.size),
    request(message) {
      side.fill(message);
      side.endpoint.mr.bytes.set(FRAME_HEADER, side.offset(message.slot) - FRAME_HEADER.length);
      return { op: 'send', data: [side.range(message.slot, FRAME_HEADER.length)] };
    },
  }),
};

export const tso: Workload = {
  ...ETHERNET,
  operations: ['tso'],
  opcode: 'tso',
  requester: (side) => ({
    ...wireTap(side, TSO_HEADER.length, MSS),
    request(message) {
      side.fill(message);
      return { op: 'tso', header: TSO_HEADER, mss: MSS, data: [side.range(message.slot)], checksum: true };
    },
  }),
};
