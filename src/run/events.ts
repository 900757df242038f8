/** What the NIC says of its objects, live or in a trace. docs/reference/traces.md describes each member. */

import * as v from 'valibot';
import { ALL_RIGHTS } from '../format/context.js';
import { queueTransports } from '../format/operations.js';

const u32 = v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(0xffff_ffff));
const u64 = v.pipe(v.string(), v.regex(/^0x[\da-f]{1,16}$/i, 'Invalid number: Expected 0x and up to 16 hex digits'));
const flag = v.optional(v.boolean());
/** These are printed, so they hold nothing that a terminal would act on. */
const name = v.pipe(v.string(), v.regex(/^\P{Cc}{0,128}$/u, 'Invalid name: Expected up to 128 printable characters'));
const access = v.array(v.picklist(ALL_RIGHTS));

const onCard = { process: u32, card: u32 };
export const onQueue = { ...onCard, qpn: u32 };
export const counter = u32;
/** The number of a stack within its process. */
export const site = v.optional(u32);

export const eventSchemas = [
  v.object({ kind: v.literal('process'), process: u32, pid: u32, name, watched: flag }),
  v.object({
    kind: v.literal('exit'),
    process: u32,
    damaged: flag,
    escape: v.optional(v.picklist(['refused', 'cut-off', 'outlived'])),
  }),
  v.object({ kind: v.literal('module'), process: u32, module: u32, path: v.string() }),
  v.object({
    kind: v.literal('site'),
    process: u32,
    site: u32,
    thread: u32,
    threadName: name,
    frames: v.array(v.tuple([u32, v.number()])),
  }),
  v.object({
    kind: v.literal('queue'),
    ...onQueue,
    device: name,
    provider: v.picklist(['mlx5', 'efa']),
    transport: v.picklist(queueTransports),
    state: v.picklist(['reset', 'init', 'rtr', 'rts', 'sqd', 'sqe', 'err']),
    access,
    pd: v.optional(u32),
    blocks: v.optional(u32),
    signatures: flag,
    devx: flag,
    port: v.optional(name),
    mtu: v.optional(u32),
    roce: flag,
    peerPort: v.optional(name),
    peerQpn: v.optional(u32),
    qkey: v.optional(u32),
    dcKey: v.optional(u64),
    pathMtu: v.optional(u32),
    sqPsn: v.optional(u32),
    rqPsn: v.optional(u32),
    maxRdAtomic: v.optional(u32),
    maxDestRdAtomic: v.optional(u32),
  }),
  v.object({ kind: v.literal('queue-gone'), ...onQueue }),
  v.object({
    kind: v.literal('key'),
    ...onCard,
    key: u32,
    type: v.picklist(['region', 'window', 'indirect']),
    free: flag,
    address: u64,
    length: u64,
    access,
    pd: v.optional(u32),
    qpn: v.optional(u32),
    maxEntries: v.optional(u32),
    takesOffsets: flag,
    site,
  }),
  v.object({ kind: v.literal('key-gone'), ...onCard, key: u32, site }),
  v.object({
    kind: v.literal('fault'),
    ...onQueue,
    fault: v.picklist([
      'doorbell-without-record',
      'record-without-doorbell',
      'send-ring-overrun',
      'receive-ring-overrun',
      'cq-overrun',
      'not-modelled',
    ]),
    counter,
    receiveWord: v.optional(u32),
    sendWord: v.optional(u32),
    site,
  }),
  v.object({
    kind: v.literal('report'),
    process: u32,
    card: v.optional(u32),
    qpn: v.optional(u32),
    counter: v.optional(u32),
    key: v.optional(u32),
    site,
    name,
    numbers: v.record(name, v.union([v.number(), u64])),
    texts: v.record(name, name),
  }),
  v.object({ kind: v.literal('injection'), ...onQueue, rule: u32, wqe: v.number() }),
] as const;

export const eventSchema = v.variant('kind', eventSchemas);

export type NicEvent = v.InferOutput<typeof eventSchema>;
export type EventOf<Kind extends NicEvent['kind']> = Extract<NicEvent, { kind: Kind }>;

/** Says which queue pair. */
export interface QueueName {
  readonly process: number;
  readonly card: number;
  readonly qpn: number;
}
