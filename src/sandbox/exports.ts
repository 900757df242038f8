import type { AppendExports } from './append.generated.js';

/** Those that a builder calls, which take and give no address. */
export interface DraftExports extends AppendExports {
  appendZeros(bytes: number): void;
  draftSize(): number;
  appendUnbind(ownedByQp: number, key: number): void;
  appendBind(ownedByQp: number, qpn: number, key: number, access: number, start: bigint, length: bigint): void;
  appendIndirectKey(key: number, access: number, length: bigint, entries: number): void;
  finishWqe(
    opcode: number,
    opmod: number,
    index: number,
    qpn: number,
    streamId: number,
    fm: number,
    ce: number,
    se: number,
    imm: number,
  ): number;
  signWqe(): void;
  signReceive(size: number, qpn: number, counter: number): void;
}

/** The exports of assembly/index.ts. Records are passed by address. */
export interface SandboxExports extends DraftExports {
  staticEnd(): number;
  reportAddress(): number;
  fastPathHits(path: number): number;
  fastDraftAddress(): number;

  walkWqe(at: number, length: number, transport: number): void;

  checkWqe(at: number, length: number, context: number): number;
  inspectWqe(at: number, length: number, context: number): number;
  checkReceive(at: number, length: number, header: number, context: number): number;
  checkCqe(at: number, length: number, owner: number): number;
  checkDoorbell(receiveWord: number, sendWord: number, context: number): number;
  advanceQueue(at: number, context: number): void;
  applyKeyChange(at: number, context: number): void;
  putPointer(at: number, length: number, lkey: number, address: bigint): void;
  findKeySlot(table: number, key: number): number;

  draftAddress(): number;
  beginDraft(reserved: number): void;
  appendZeros(bytes: number): number;
  appendInline(length: number): number;
  appendEth(
    outerL4: number,
    outerL3: number,
    innerL4: number,
    innerL3: number,
    checksums: number,
    parserFlags: number,
    mss: number,
    metadata: number,
    headerSize: number,
  ): number;
  draftOnePointer(
    opcode: number,
    index: number,
    qpn: number,
    ce: number,
    imm: number,
    remoteAddress: bigint,
    rkey: number,
    length: number,
    lkey: number,
    address: bigint,
  ): number;
  writeField(at: number, bitOffset: number, width: number, value: bigint): void;

  // A post gives a `PostStatus`.
  encodeBatch(
    rows: number,
    end: number,
    spans: number,
    stamp: number,
    queue: number,
    context: number,
    options: number,
  ): number;
  frameRecords(queue: number): number;
  refusedRequest(): number;
  readPrepared(entry: number, context: number): number;
  revalidatePrepared(entry: number, context: number): void;
  encodePrepared(entries: number, count: number, queue: number, context: number, options: number): number;
  setReceiveBuffer(position: number, length: number, lkey: number, address: bigint): void;
  postReceive(queue: number, buffers: number, id: number): number;
  attachQueue(queue: number): void;
  detachQueue(queue: number): void;
  pollCompletions(cq: number, out: number, limit: number): number;
  dropCompletions(cq: number, qpn: number): void;
  describeCompletion(polled: number): number;
  polledByteCount(polled: number): number;
  polledImmediate(polled: number): number;
}
