// A request as the line of JSON that `wqekit encode` reads.
import { hex, toHex } from '../../base/hex.js';

/** JSON.stringify with a replacer takes several times as long, and a campaign writes millions of these. */
function jsonOf(value: unknown): string {
  if (typeof value === 'bigint') return `"${hex(value)}"`;
  if (typeof value === 'string') return `"${value}"`;
  if (typeof value !== 'object') return `${value}`;
  if (value instanceof Uint8Array) return `"${toHex(value)}"`;
  return Array.isArray(value) ? `[${value.map(jsonOf).join(',')}]` : `{${membersOf(value as object).slice(1)}}`;
}

function membersOf(value: object): string {
  let text = '';
  for (const key in value) {
    const member = (value as Record<string, unknown>)[key];
    // An endpoint's route also holds the address handle that ordinary requests use.
    if (member !== undefined && key !== 'ah') text += `,"${key}":${jsonOf(member)}`;
  }
  return text;
}

/** For generated requests, whose only strings are names. 64-bit values become `"0x..."`, and bytes hex. */
export function describe({ op, options }: { readonly op: string; readonly options: object }): string {
  return `{"op":"${op}"${membersOf(options)}}`;
}
