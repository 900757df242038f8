/** The facts that programs print beside a failure, each under one of a few usual names. */
import { isKnownVendorSyndrome } from '../../causes/causes.js';
import type { Loose } from '../../format/statuses.js';
import { find, hexValue, numberOf } from '../format.js';
import type { Origin } from '../found.js';
import { OTHER_DEVICES } from '../scan/devices.js';

const IS = String.raw`["']?[\s:=(]{0,4}["']?`;
const VENDOR = new RegExp(
  String.raw`(?<![a-z])(?<name>vend(?:or)?[\s_-]*(?:err(?:or)?(?:[\s_]*(?:code|synd))?|synd(?:rome)?|code|status))${IS}(?<digits>0x[\da-f]{1,8}|[\da-f]{1,4})\b|(?:\(\d+/|\bvend(?:or)?[:=]\s*)(?<bare>0x[\da-f]{1,2})\b`,
  'i',
);
const NOT_THE_PEERS = String.raw`(?<![a-z])(?<!(?:remote|peer|dest|dst|src|rem)[\s_.]{0,2})`;
const QPN = new RegExp(
  String.raw`${NOT_THE_PEERS}qp(?:[\s_]*(?:number|num)|n)?${IS}(0x[\da-f]{1,6}|\d{1,8})\b(?![.:]\d)`,
  'i',
);
const DEVICE = new RegExp(
  String.raw`(?<!@|(?:peer|remote)\w{0,5}[\s:=]{1,3})\b((?:mlx5_(?:bond_)?\d|(?:roce|ib)[Pp]\d|${OTHER_DEVICES})[\w]*)`,
);
const IPV4 = String.raw`\d{1,3}(?:\.\d{1,3}){3}`;
const PEER = new RegExp(
  [
    String.raw`\b(?:peer|remote|dest|dst|target|server|from|to)(?:[\s_]*(?:addr(?:ess)?|ip|gid|host|nic|node))?${IS}(?:::ffff:)?(${IPV4})`,
    String.raw`\b(?:peer|remote)(?:[\s_]*(?:host|name|node|gid))?["']?(?:\s*[:=]\s*["']?([a-z][\w.:-]*\w)|\s+([a-z][\w.:-]*\d[\w.-]*)(?![\w.-]*\s*[=:]))`,
  ].join('|'),
  'i',
);

/** A GID that holds an IPv4 address, as that address. */
export const addressOf = (gid?: string): string | undefined => gid?.replace(/^::ffff:(?=\d+\.)/i, '');

/**
 * Bare digits may be either radix. The kernel's `vend_err` is hex, and so is whatever makes sense only as hex:
 * 81 beside exceeded retries is 0x81, and beside a protection error it is 0x51.
 */
export function vendorCodeIn(text: string, syndrome: number | undefined): number | undefined {
  const { name = '', digits, bare } = VENDOR.exec(text)?.groups ?? {};
  if (!digits || /^0x/i.test(digits)) return numberOf(digits ?? bare);
  const [asDecimal, asHex] = [numberOf(digits), hexValue(digits)];
  if (asDecimal === undefined) return digits.length <= 2 ? asHex : undefined;
  if (digits.length > 2 || isKnownVendorSyndrome(syndrome, asDecimal)) return asDecimal;
  return /^vend_err$/i.test(name) || isKnownVendorSyndrome(syndrome, asHex) ? asHex : asDecimal;
}

export function qpnIn(text: string): number | undefined {
  const qpn = numberOf(find(QPN, text));
  return qpn !== undefined && qpn < 2 ** 24 ? qpn : undefined;
}

export function placesIn(text: string): Loose<Origin> {
  const [, address, assigned, named] = PEER.exec(text) ?? [];
  return { device: find(DEVICE, text), peer: address ?? assigned ?? named };
}
