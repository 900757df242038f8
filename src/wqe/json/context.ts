/** A validation context as JSON. */

import * as v from 'valibot';
import { bytes, choice, fields, flag, listOf, parse, u32, u64, version } from '../../base/schema.js';
import {
  ALL_RIGHTS,
  type DeviceProfile,
  deviceProfiles,
  type KeyInfo,
  type PeerContext,
  type RingContext,
  type Sge,
  type ValidationContext,
} from '../../format/context.js';
import { transports } from '../../format/opcodes.js';

type Commented<Type> = Type & { comment?: unknown };

export const access = listOf(choice(ALL_RIGHTS));
export const sgeFields = { address: u64, length: u32, lkey: u32 };
export const sge = fields<Sge>(sgeFields, {});

const keys = listOf(
  fields<Commented<KeyInfo>>(
    { key: u32 },
    {
      address: u64,
      length: u64,
      access,
      pd: u32,
      qpn: u32,
      free: flag,
      maxEntries: u32,
      kind: choice(['region', 'window', 'indirect']),
      remoteInvalidate: flag,
      comment: v.unknown(),
    },
  ),
);

const profile = fields<DeviceProfile>(
  {},
  {
    maxWqeBytes: u32,
    maxMessageBytes: u32,
    maxMemcpyBytes: u32,
    minInlineHeader: u32,
    compactAv: flag,
    atomicSizes: listOf(u32),
  },
);
const profileNames = Object.keys(deviceProfiles) as (keyof typeof deviceProfiles)[];

const counter = v.pipe(
  u64,
  v.transform((value) => Number(BigInt.asUintN(16, value))),
);

const context = fields<Commented<ValidationContext> & { version?: number }>(
  {},
  {
    version,
    comment: v.unknown(),
    transport: choice(transports),
    qpn: u32,
    pd: u32,
    maxWqeBytes: u32,
    maxSge: u32,
    maxInline: u32,
    mtu: u32,
    linkLayer: choice(['ib', 'roce']),
    signatures: flag,
    streams: u32,
    staleBytes: flag,
    device: v.lazy((value) => (typeof value === 'string' ? choice(profileNames) : profile)),
    keys,
    ring: fields<RingContext>({}, { blocks: u32, producer: counter, consumer: counter, doorbellRecord: bytes }),
    peer: fields<PeerContext>(
      {},
      {
        keys,
        pd: u32,
        qpn: u32,
        srqn: u32,
        lid: u32,
        access,
        qkey: u32,
        dcKey: u64,
        reachable: flag,
        oneOfMany: flag,
        receive: v.nullable(listOf(sge)),
      },
    ),
  },
);

/** Throws a RangeError that names the field. */
export function parseContext(value: unknown): ValidationContext {
  return parse(context, value, 'the context');
}
