// `wqekit/arbitraries`: fast-check generators, to test an encoder or a parser of one's own. They need nothing native.
import fc, { type Arbitrary } from 'fast-check';
import { type Transport, transports } from '../format/opcodes.js';
import { Wqe } from '../wqe/index.js';
import { requestsOn, type WqeRequest } from './arbitrary-requests.js';
import { mutate } from './cases/mutations.js';
import { Random } from './cases/random.js';

export type { WqeRequest };

export interface WqeConstraints {
  /** The default is every transport. */
  readonly transport?: Transport | readonly Transport[];
  /** Builders by their names in `wqe`. The default is all that the transport allows. */
  readonly op?: WqeRequest['op'] | readonly WqeRequest['op'][];
}

export interface MutationConstraints extends WqeConstraints {
  /** The default is 3. */
  readonly maxMutations?: number;
}

const listOf = <Item extends string>(given: Item | readonly Item[]): readonly Item[] =>
  typeof given === 'string' ? [given] : given;

/** A request as `wqe[op](options)` takes it, with the WQE that it gives. Values fill their fields, and shrink towards 0. */
export function wqeRequest({ transport = transports, op }: WqeConstraints = {}): Arbitrary<WqeRequest> {
  const stranger = listOf(transport).find((name) => !transports.includes(name));
  if (stranger !== undefined)
    throw new RangeError(`transport must be one of ${transports.join(', ')}, not ${JSON.stringify(stranger)}`);
  const allowed = listOf(transport).flatMap(requestsOn);
  const missing = listOf(op ?? []).find((name) => !allowed.some((request) => request.op === name));
  if (missing !== undefined) {
    throw new RangeError(
      `op must be one of ${[...new Set(allowed.map((request) => request.op))].join(', ')} here, not ${JSON.stringify(missing)}`,
    );
  }
  const chosen = allowed.filter((request) => op === undefined || listOf(op).includes(request.op));
  if (chosen.length === 0) throw new RangeError('transport and op must not be empty');
  return fc.oneof(...chosen.map(({ arbitrary }) => arbitrary));
}

/** A WQE in which `validate` finds no error. */
export function validWqe(constraints?: WqeConstraints): Arbitrary<Wqe> {
  return wqeRequest(constraints).map((request) => request.wqe);
}

/** A valid WQE after the fuzzer's mutations: 16 to 1008 bytes, which may or may not be sound still. */
export function mutatedWqe({ maxMutations = 3, ...constraints }: MutationConstraints = {}): Arbitrary<Wqe> {
  if (!Number.isInteger(maxMutations) || maxMutations < 1)
    throw new RangeError(`maxMutations must be a whole number above 0, not ${maxMutations}`);
  const seeds = fc.array(fc.noBias(fc.nat()), { minLength: 1, maxLength: maxMutations });
  return fc.tuple(validWqe(constraints), seeds, validWqe(constraints)).map(([valid, mutations, donor]) => {
    const { transport = 'rc' } = valid;
    const bytes = mutations.reduce(
      (current, seed) => mutate(current, transport, new Random(seed), () => donor.bytes),
      valid.bytes,
    );
    return Wqe.from(bytes, transport);
  });
}
