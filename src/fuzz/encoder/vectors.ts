// Pairs of a request and its bytes, for test suites that do not run wqekit.
import { toHex } from '../../base/hex.js';
import { describe } from '../requests/description.js';
import type { EncoderCase } from './cases.js';

export interface Vector {
  /** The request as a line of JSON. */
  readonly description: string;
  readonly transport: string | undefined;
  readonly bytes: Uint8Array;
}

const C_ROW_BYTES = 16;

export function vectorOf({ request, expected }: EncoderCase): Vector {
  return {
    description: describe(request),
    transport: 'transport' in request ? request.transport : undefined,
    bytes: expected,
  };
}

export function vectorLine({ description, transport, bytes }: Vector): string {
  const rest = JSON.stringify({ transport, hex: toHex(bytes) }).slice(1);
  return `{"format":"wqekit-vector","version":1,"request":${description},${rest}`;
}

export const C_TABLE_START = `/* Requests, and the bytes that wqekit builds for them. wqekit_parse() in wqekit_encoder.h reads a request. */
#define WQEKIT_VECTORS_VERSION 1

static const struct wqekit_vector {
\tconst char *request;
\tunsigned size;
\tconst char *bytes;
} wqekit_vectors[] = {`;

export const C_TABLE_END = `};

#define WQEKIT_VECTOR_COUNT (sizeof wqekit_vectors / sizeof wqekit_vectors[0])`;

export function cTableRow({ description, bytes }: Vector): string {
  const rows: string[] = [];
  for (let at = 0; at < bytes.length; at += C_ROW_BYTES)
    rows.push(`\t "\\x${toHex(bytes.subarray(at, at + C_ROW_BYTES), '\\x')}"`);
  return `\t{${JSON.stringify(description)},\n\t ${bytes.length},\n${rows.join('\n')}},`;
}
