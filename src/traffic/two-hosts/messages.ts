// What the two hosts say to each other: a JSON object to a line, in the order of this file.

import * as v from 'valibot';
import { MAX_I32, MAX_U24, MAX_U32 } from '../../base/values.js';
import { queueTransports } from '../../format/operations.js';
import { MTUS } from '../../verbs/device-info.js';
import { MAX_DEPTH, MAX_SIZE, TRAFFIC_OPS, TRAFFIC_PATHS, TRAFFIC_TRANSPORTS } from '../plan.js';

export const PROTOCOL_VERSION = 1;

const upTo = (max: number) => v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(max));
const count = upTo(Number.MAX_SAFE_INTEGER);
const u32 = upTo(MAX_U32);
const u64 = v.pipe(v.string(), v.regex(/^0x[\da-f]{1,16}$/));
const digest = v.pipe(v.string(), v.regex(/^[\da-f]{64}$/));
const word = v.pipe(v.string(), v.regex(/^[ -~]{1,128}$/));
const perMessage = (item: typeof count) => v.pipe(v.array(item), v.maxLength(MAX_DEPTH));

const plan = {
  op: v.picklist(TRAFFIC_OPS),
  path: v.picklist(TRAFFIC_PATHS),
  transport: v.picklist(TRAFFIC_TRANSPORTS),
  size: upTo(MAX_SIZE),
  iterations: count,
  depth: upTo(MAX_DEPTH),
};

const details = v.object({
  qpn: upTo(MAX_U24),
  psn: upTo(MAX_U24),
  lid: upTo(0xffff),
  gid: v.optional(word),
  mtu: v.picklist(MTUS),
  transport: v.picklist(queueTransports),
  buffer: v.object({ address: u64, length: count, rkey: u32 }),
  qkey: u32,
  srqn: u32,
  dcKey: u64,
});

const burst = v.object({ first: count, count: upTo(MAX_DEPTH) });

const report = v.object({
  ...plan,
  device: word,
  simulated: v.boolean(),
  raw: count,
  regular: count,
  mismatches: count,
  firstMismatch: v.optional(count),
  payloadsChecked: v.boolean(),
  seconds: v.number(),
  messagesPerSecond: v.number(),
  bytesPerSecond: v.number(),
  latencyMicroseconds: v.object({
    min: v.number(),
    p50: v.number(),
    p90: v.number(),
    p99: v.number(),
    p999: v.number(),
    max: v.number(),
  }),
});

export const messageSchema = v.variant('type', [
  // The listener speaks first, and then they take turns.
  v.object({ type: v.literal('wqekit-traffic'), version: count, nonce: digest }),
  v.object({ type: v.literal('proof'), nonce: digest, proof: digest }),
  v.object({ type: v.literal('welcome'), proof: digest }),
  // `fabric` and `place` say how, and from where, a software NIC can be reached.
  v.object({ type: v.literal('device'), name: word, software: v.optional(v.object({ fabric: word, place: word })) }),
  v.object({ type: v.literal('plan'), plan: v.object({ ...plan, timeout: upTo(MAX_I32) }), linkLayer: word, details }),
  v.object({ type: v.literal('ready'), details }),
  v.object({ type: v.literal('prepare'), burst }),
  v.object({ type: v.literal('prepared'), keys: perMessage(u32) }),
  v.object({ type: v.literal('check'), burst, keys: perMessage(u32) }),
  v.object({ type: v.literal('checked'), wrong: perMessage(count) }),
  v.object({ type: v.literal('report'), report }),
  // Either side may end with this.
  v.object({ type: v.literal('error'), message: v.string(), isUsage: v.boolean() }),
]);

export type PeerMessage = v.InferOutput<typeof messageSchema>;
export type MessageOf<Type extends PeerMessage['type']> = Extract<PeerMessage, { type: Type }>;

/** The usual report, with the rate and the latencies that the connecting side measured. */
export type TwoHostReport = v.InferOutput<typeof report>;
