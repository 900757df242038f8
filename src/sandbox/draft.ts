/** The entry that a builder is putting together in the sandbox, one segment at a time. */
import { BLOCK_BYTES, MAX_WQE_BYTES } from '../format/field.js';
import { WORD_BYTES } from './records/layout.js';
import { sandbox } from './sandbox.js';
import type { SandboxExports } from './wasm.generated.js';

/** Appends segments. The caller has checked that each value fits its field. */
export type Draft = Pick<
  SandboxExports,
  Extract<keyof SandboxExports, `append${string}` | `sign${string}` | 'finishWqe' | 'draftSize'>
>;

/** Starts again, leaving `reserved` bytes for a control segment. */
export function beginDraft(reserved: number): Draft {
  const { exports } = sandbox();
  exports.beginDraft(reserved);
  return exports;
}

let words: Int32Array | undefined;

/** The draft's own memory, which the next draft overwrites. */
export function draftWords(): Int32Array {
  words ??= new Int32Array(sandbox().memory.buffer, sandbox().exports.draftAddress(), MAX_WQE_BYTES / WORD_BYTES);
  return words;
}

/** A copy of the draft, or of as much as a WQE can hold. */
export function draftBytes(): Uint8Array {
  const { bytes, exports } = sandbox();
  return bytes.slice(exports.draftAddress(), exports.draftAddress() + Math.min(exports.draftSize(), MAX_WQE_BYTES));
}

/** Through a view of just that length, so that an array cannot be longer than it said it was. */
function putPayload(address: number, payload: Uint8Array, length: number): void {
  if (length !== 0)
    sandbox()
      .bytes.subarray(address, address + length)
      .set(payload);
}

export function appendInlineSegment(payload: Uint8Array, length: number): void {
  putPayload(sandbox().exports.appendInline(length), payload, length);
}

/** Pads them to an octoword. */
export function appendBytes(bytes: Uint8Array, length: number): void {
  putPayload(sandbox().exports.appendZeros(length), bytes, length);
}

export function appendEthSegment(header: Uint8Array, ...fields: Parameters<SandboxExports['appendEth']>): void {
  putPayload(sandbox().exports.appendEth(...fields), header, fields[8]);
}

let openDrafts = 0;

/** Lets `build` run inside another build, as it does when an option is a getter that builds a WQE of its own. */
export function nestable<Options, Built>(build: (options: Options) => Built): (options: Options) => Built {
  return (options) => {
    const outer = openDrafts++ === 0 ? undefined : { bytes: draftBytes(), size: sandbox().exports.draftSize() };
    try {
      return build(options);
    } finally {
      openDrafts--;
      if (outer) {
        sandbox().bytes.set(outer.bytes, sandbox().exports.draftAddress());
        beginDraft(outer.size);
      }
    }
  };
}

/** The builder's fast path: one call writes a whole WQE into `words`, apart from the draft, and gives its size. */
export function onePointerDraft(): { write: SandboxExports['draftOnePointer']; words: Int32Array } {
  const { exports, memory } = sandbox();
  const at = exports.fastDraftAddress();
  return { write: exports.draftOnePointer, words: new Int32Array(memory.buffer, at, BLOCK_BYTES / WORD_BYTES) };
}
