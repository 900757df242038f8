// What is read from a finding or a campaign's folder may come from anybody.

import * as v from 'valibot';
import { InputError } from '../../base/errors.js';
import { MAX_WQE_BYTES, OCTOWORD_BYTES } from '../../format/field.js';
import { MAX_WQE_BLOCKS } from '../../sandbox/records/queue.js';
import { fuzzTransports, hasConnectedPeer, MAX_STEPS, peerStates, postings, receiveKinds } from '../cases/case.js';

const MAX_TEXT = 4000;

export function printable(text: string): string {
  return text.replace(/[^ -~\n]/g, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

export const text = v.pipe(v.string(), v.maxLength(MAX_TEXT), v.transform(printable));
export const wholeNumber = (max = Number.MAX_SAFE_INTEGER) =>
  v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(max));
export const oneOf = <const Names extends readonly string[]>(names: Names) =>
  v.pipe(
    v.string(),
    v.trim(),
    v.toLowerCase(),
    v.transform((given) => names.find((name) => name.toLowerCase() === given) ?? given),
    v.picklist(names),
  );

const OCTOWORD_DIGITS = 2 * OCTOWORD_BYTES;
const wqeHex = v.pipe(
  v.string(),
  v.toLowerCase(),
  v.regex(
    new RegExp(`^([\\da-f]{${OCTOWORD_DIGITS}}){1,${MAX_WQE_BYTES / OCTOWORD_BYTES}}$`),
    'it must be 1 to 63 whole octowords in hex',
  ),
);

const caseEntries = {
  transport: oneOf(fuzzTransports),
  receive: oneOf(receiveKinds),
  peer: oneOf(peerStates),
  blocksToRingEnd: wholeNumber(MAX_WQE_BLOCKS),
  steps: v.pipe(v.array(v.object({ hex: wqeHex, via: oneOf(postings) })), v.minLength(1), v.maxLength(MAX_STEPS)),
};

export const caseSchema = v.pipe(
  v.object(caseEntries),
  v.check(
    ({ transport, peer }) => peer === 'ready' || hasConnectedPeer(transport),
    'only an rc or uc peer can be other than ready',
  ),
);

export const profileSchema = v.object({
  device: text,
  simulated: v.boolean(),
  confined: v.boolean(),
  firmware: text,
  vendorId: wholeNumber(),
  partId: wholeNumber(),
  linkLayer: oneOf(['ib', 'roce']),
  mtu: wholeNumber(2 ** 31),
  maxMemcpyBytes: wholeNumber(2 ** 32 - 1),
  transports: v.array(oneOf(fuzzTransports)),
});

export function checked<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  name: string,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  throw new InputError(
    `${name}: ${v.getDotPath(issue) ?? 'its content'} is wrong: ${printable(issue.message.slice(0, 200))}`,
  );
}

/** The JSON object in a text, without the title or code fence around it. */
export function objectIn(content: string, name: string): unknown {
  try {
    const start = Math.max(content.search(/^[ \t\ufeff]*\{/m), 0);
    return JSON.parse(content.slice(start, content.lastIndexOf('}') + 1).trim());
  } catch (error) {
    throw new InputError(
      `${name} is not JSON, or is cut short: ${printable((error as Error).message.replace(/\s+/g, ' '))}`,
    );
  }
}

export function requireFormat(value: unknown, format: string, version: number, name: string): void {
  const header = (value ?? {}) as { format?: unknown; version?: unknown };
  if (header.format !== format) throw new InputError(`${name} is not a ${format} file`);
  if (header.version === version) return;
  if (typeof header.version !== 'number') throw new InputError(`${name}: its version must be a number`);
  throw new InputError(
    `${name} is version ${JSON.stringify(header.version)}, and this wqekit reads version ${version}`,
  );
}
