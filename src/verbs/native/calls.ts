// The functions of native/addon. They trust their arguments' ranges, which the classes of src/verbs check.
import type { CompletionRingPlace } from '../../sandbox/rings/completion-ring.js';
import type { WorkRingPlaces } from '../../sandbox/rings/work-rings.js';
import type { DeviceAttributes, QueuePairCaps } from './attributes.js';

export type Handle = number;

export interface Created {
  readonly handle: Handle;
}

export interface OpenedDevice extends Created {
  readonly name: string;
  readonly isMlx5: boolean;
  readonly descriptor: number;
}

/** `kernelHandle` names the object to every context that shares the device's descriptor. */
export interface Shareable extends Created {
  readonly kernelHandle: number;
}

export interface RegionDetails {
  readonly lkey: number;
  readonly rkey: number;
  readonly address: bigint;
  readonly length: number;
  readonly kernelHandle: number;
}

export interface CreatedCq extends Created {
  readonly size: number;
}

export interface CreatedQp extends Created {
  readonly number: number;
  readonly caps: QueuePairCaps;
}

export interface NativePort {
  readonly state: number;
  readonly linkLayer: number;
  readonly lid: number;
  readonly activeMtu: number;
  readonly maxMtu: number;
  readonly gidCount: number;
  readonly maxMessageSize: number;
  readonly grhRequired: boolean;
}

type PathNumber = 'port' | 'lid' | 'gidIndex' | 'serviceLevel' | 'hopLimit' | 'trafficClass' | 'flowLabel';

export type NativePath = Readonly<Record<PathNumber, number>> & { readonly gid?: Uint8Array };
export type NativeOptions = Readonly<Record<string, number | bigint | boolean | string | undefined>>;
export type NativeQpAttributes = Readonly<Record<string, number | NativePath>>;

export interface Hooks {
  makeError(kind: 'verb' | 'usage' | 'full', text: string, verb: string, errno: number): Error;
  onReadable(handle: Handle): void;
  sandboxBytes(): Uint8Array;
}

export interface AddonCalls {
  close(resource: Handle): { closed: Handle[]; verb?: string; errno?: number };
  openCount(): number;

  isForkSafe(): boolean;
  listDevices(): string[];
  openDevice(name: string): OpenedDevice | undefined;
  importDevice(descriptor: number): OpenedDevice;
  queryDevice(device: Handle): DeviceAttributes;
  queryPort(device: Handle, port: number): NativePort;
  queryGids(device: Handle, capacity: number): { port: number; index: number; gid: Uint8Array; type: number }[];
  takeAsyncEvent(device: Handle): { type: number; subject?: Handle; port?: number } | undefined;
  watchAsyncEvents(device: Handle): void;

  allocPd(device: Handle): Shareable;
  importPd(device: Handle, kernelHandle: number): Shareable;
  registerMr(pd: Handle, bytes: Uint8Array, access: number): Created & RegionDetails;
  reregisterMr(mr: Handle, changes: { bytes?: Uint8Array; access?: number; pd?: Handle }): RegionDetails;
  prefetchMr(mr: Handle, range: { offset: number; length: number; write: boolean }): void;
  nullKey(pd: Handle): number;
  importMr(pd: Handle, kernelHandle: number): Created & RegionDetails;
  allocWindow(pd: Handle, type: number): Created & { rkey: number };
  createIndirectKey(pd: Handle, maxEntries: number): Created & { lkey: number; rkey: number; maxEntries: number };
  createAh(pd: Handle, path: NativePath): Created & { vector?: Uint8Array };

  allocDm(device: Handle, length: number, logAlignment: number): Shareable & { length: number };
  importDm(device: Handle, kernelHandle: number): Shareable & { length: number };
  writeDm(dm: Handle, offset: number, source: Uint8Array): void;
  readDm(dm: Handle, offset: number, target: Uint8Array): void;
  registerDm(pd: Handle, dm: Handle, range: NativeOptions): Created & RegionDetails;

  createChannel(device: Handle): Created;
  takeChannelEvent(channel: Handle): Handle | undefined;
  watchChannel(channel: Handle): void;
  createCq(device: Handle, options: NativeOptions): CreatedCq;
  pollCq(cq: Handle, recordOffset: number): true | undefined;
  resizeCq(cq: Handle, size: number): number;
  armCq(cq: Handle, solicitedOnly: boolean): void;

  openXrcd(device: Handle): Created;
  createSrq(pd: Handle, options: NativeOptions): Created & { number: number; maxWr: number; maxSge: number };
  setSrqLimit(srq: Handle, limit: number): void;
  querySrq(srq: Handle): { maxWr: number; maxSge: number; limit: number };
  postSrqRecv(srq: Handle, recordOffset: number, byteLength: number): void;

  createQp(pd: Handle, options: NativeOptions): CreatedQp;
  packQpAttributes(attributes: NativeQpAttributes, mask: number): Uint8Array;
  modifyQp(qp: Handle, packed: Uint8Array, mask: number): number;
  queryQp(qp: Handle, mask: number): NativeQpAttributes;
  readSendRing(qp: Handle): Uint8Array;
  outstandingSends(qp: Handle): number;
  postSend(qp: Handle, recordsOffset: number, byteLength: number): void;
  postRecv(qp: Handle, recordOffset: number, byteLength: number): void;

  createRingDomain(pd: Handle, allocate: (size: number, alignment: number) => number): Created;
  openDoorbell(qp: Handle, notice: number): Created & WorkRingPlaces;
  /** `ring` rings the send doorbell whose handle is in those four bytes. */
  openSendRinger(named: Uint8Array): { ring(): void };
  ringReceive(doorbell: Handle): void;
  locateCq(cq: Handle): CompletionRingPlace & { number: number };
}
