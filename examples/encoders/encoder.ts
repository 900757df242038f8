// A WQE encoder for sends, writes, reads and atomics on RC and XRC. It is sound, unless it is given the name of one of
// the bugs that are planted in it.
//
//   const { findings } = await fuzzEncoder(makeEncoder('inline-rounding'));
import type { EncoderFunction, EncoderRequest } from 'wqekit/fuzz';
import type { Sge } from 'wqekit/wqe';

export type Bug =
  | 'inline-rounding'
  | 'inline-limit'
  | 'empty-buffer'
  | 'two-gib'
  | 'lkey-byte-order'
  | 'rkey-byte-order'
  | 'imm-byte-order'
  | 'address-as-number'
  | 'index-into-opmod'
  | 'ds-without-control'
  | 'ds-in-blocks'
  | 'fences-ored'
  | 'compare-before-swap';

type Supported = Extract<EncoderRequest, { op: 'send' | 'write' | 'read' | 'compareSwap' | 'fetchAdd' }>;

const OPCODES = { send: 0x0a, write: 0x08, read: 0x10, compareSwap: 0x11, fetchAdd: 0x12 };
const SEND_INVAL = 0x01;
/** A queue's counter goes on past the 16 bits of a WQE's index. */
const EARLIER_POSTS = 0xff_0000;
const FENCES = { none: 0, small: 1, fence: 2, strong: 3, fenceAndSmall: 4 };

function isSupported(request: EncoderRequest): request is Supported {
  return request.op !== 'receive' && request.op in OPCODES && ['rc', 'xrc'].includes(request.transport);
}

class Writer {
  readonly bytes = new Uint8Array(1024);
  readonly view = new DataView(this.bytes.buffer);
  size = 16;

  constructor(private readonly bug: Bug | undefined) {}

  /** Gives the offset of a new 16-byte segment. */
  segment(): number {
    this.size += 16;
    return this.size - 16;
  }

  address(at: number, address: bigint | number): void {
    this.view.setBigUint64(at, BigInt(this.bug === 'address-as-number' ? Number(address) : address));
  }

  pointer({ address, length, lkey }: Sge): void {
    if (length === 0 && this.bug !== 'empty-buffer') return;
    const at = this.segment();
    // The top bit means inline data, and 0 means 2 GiB.
    this.view.setUint32(at, this.bug === 'two-gib' ? length : length % 2 ** 31);
    this.view.setUint32(at + 4, lkey, this.bug === 'lkey-byte-order');
    this.address(at + 8, address);
  }

  inline(given: Uint8Array): void {
    if (given.length === 0) return;
    const bytes = this.bug === 'inline-limit' ? given.subarray(0, 828) : given;
    this.view.setUint32(this.size, 0x8000_0000 + bytes.length);
    this.bytes.set(bytes, this.size + 4);
    this.size += 16 * Math.ceil((bytes.length + (this.bug === 'inline-rounding' ? 0 : 4)) / 16);
  }

  body({ op, options }: Supported): void {
    const { view, bug } = this;
    if (options.route?.transport === 'xrc') view.setUint32(this.segment(), options.route.srqn);
    if (op !== 'send') {
      const at = this.segment();
      this.address(at, options.remote.address);
      view.setUint32(at + 8, options.remote.rkey, bug === 'rkey-byte-order');
    }
    if (op === 'fetchAdd') view.setBigUint64(this.segment(), BigInt(options.add));
    if (op === 'compareSwap') {
      const at = this.segment();
      view.setBigUint64(at + (bug === 'compare-before-swap' ? 8 : 0), BigInt(options.swap));
      view.setBigUint64(at + (bug === 'compare-before-swap' ? 0 : 8), BigInt(options.compare));
    }
    for (const piece of 'result' in options ? [options.result] : (options.data ?? [])) {
      if ('inline' in piece) this.inline(piece.inline);
      else this.pointer(piece);
    }
  }

  control({ op, options }: Supported): void {
    const { view, bug, size } = this;
    const { qpn, index = 0, fence, signaled, solicited } = options;
    const imm = 'imm' in options ? options.imm : undefined;
    const invalidated = 'invalidateRkey' in options ? options.invalidateRkey : undefined;
    const opcode = invalidated === undefined ? OPCODES[op] + Number(imm !== undefined) : SEND_INVAL;
    const counter = bug === 'index-into-opmod' ? EARLIER_POSTS + index : index;
    const ds = bug === 'ds-in-blocks' ? Math.ceil(size / 64) : size / 16 - Number(bug === 'ds-without-control');
    const mode = typeof fence === 'string' ? FENCES[fence] : 0;
    view.setUint32(0, (counter << 8) | opcode);
    view.setUint32(4, (qpn << 8) | ds);
    view.setUint8(
      11,
      ((bug === 'fences-ored' && mode === 4 ? 3 : mode) << 5) | (signaled ? 8 : 0) | (solicited ? 2 : 0),
    );
    view.setUint32(12, invalidated ?? imm ?? 0, bug === 'imm-byte-order');
  }
}

export function makeEncoder(bug?: Bug): EncoderFunction {
  return (request) => {
    if (!isSupported(request)) return 'skip';
    const writer = new Writer(bug);
    writer.body(request);
    writer.control(request);
    return writer.bytes.subarray(0, writer.size);
  };
}
