import { EnvironmentError } from '../base/errors.js';
import { Heap } from './heap.js';
import { type SandboxExports, wasmBase64 } from './wasm.generated.js';

// As in asconfig.json. The limit keeps every address a positive 32-bit integer.
const INITIAL_PAGES = 4;
const MAX_PAGES = 32_767;
const PAGE_BYTES = 65_536;
const MIN_ALIGN = 16;
const LONG_BYTES = 8;

export function wasmBytes(): Uint8Array<ArrayBuffer> {
  // Node 20's atob is slow enough to show in start-up time. Browsers have no Buffer.
  const nodeBuffer = (globalThis as { Buffer?: typeof Buffer }).Buffer;
  if (nodeBuffer !== undefined) return nodeBuffer.from(wasmBase64, 'base64');
  return Uint8Array.from(atob(wasmBase64), (character) => character.charCodeAt(0));
}

function reserveMemory(): WebAssembly.Memory {
  try {
    return new WebAssembly.Memory({ initial: INITIAL_PAGES, maximum: MAX_PAGES, shared: true });
  } catch (cause) {
    if (!(cause instanceof RangeError)) throw cause;
    throw new EnvironmentError(
      'there is not enough address space for WebAssembly, for which Node reserves 10 GB in each thread. Raise `ulimit -v`, or set NODE_OPTIONS=--disable-wasm-trap-handler (Node 20.15 or later), which makes that 2 GB',
      { cause },
    );
  }
}

/** The WebAssembly instance and its one memory. The memory is shared so that it grows in place. */
export class Sandbox {
  readonly memory = reserveMemory();
  readonly exports: SandboxExports;
  // These are replaced when the memory grows. An old view stays valid, but does not reach the new pages.
  bytes: Uint8Array = new Uint8Array(this.memory.buffer);
  words: Int32Array = new Int32Array(this.memory.buffer);
  longs: BigUint64Array = new BigUint64Array(this.memory.buffer);
  view: DataView = new DataView(this.memory.buffer);
  readonly #heap: Heap;

  constructor() {
    const instance = new WebAssembly.Instance(new WebAssembly.Module(wasmBytes()), { env: { memory: this.memory } });
    // V8 keeps the exports in a hash table. From a prototype it inlines them as constants.
    this.exports = Object.create({ ...instance.exports });
    this.#heap = new Heap(this.exports.staticEnd(), MAX_PAGES * PAGE_BYTES);
  }

  /** Returns the address of `size` zeroed bytes. */
  allocate(size: number, align = MIN_ALIGN): number {
    if (!Number.isSafeInteger(size) || size < 0) throw new RangeError(`cannot allocate ${size} bytes in the sandbox`);
    const rounded = Math.ceil(Math.max(size, 1) / MIN_ALIGN) * MIN_ALIGN;
    const address = this.#heap.take(rounded, Math.max(align, MIN_ALIGN));
    if (address === undefined) throw new RangeError(`the sandbox's 2 GiB have no room for ${size} more bytes`);
    // New pages are zero already, and stay untouched until they are used.
    this.longs.fill(0n, address / LONG_BYTES, (address + rounded) / LONG_BYTES);
    if (address + rounded > this.bytes.length) this.#growTo(address + rounded);
    return address;
  }

  release(address: number): void {
    this.#heap.give(address);
  }

  #growTo(size: number): void {
    const pages = this.bytes.length / PAGE_BYTES;
    const wanted = Math.max(Math.ceil(size / PAGE_BYTES), Math.min(2 * pages, MAX_PAGES));
    this.memory.grow(wanted - pages);
    const { buffer } = this.memory;
    this.bytes = new Uint8Array(buffer);
    this.words = new Int32Array(buffer);
    this.longs = new BigUint64Array(buffer);
    this.view = new DataView(buffer);
  }
}

let instance: Sandbox | undefined;

/** This thread's sandbox, made on first use. */
export function sandbox(): Sandbox {
  instance ??= new Sandbox();
  return instance;
}
