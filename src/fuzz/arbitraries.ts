// `wqekit/arbitraries`: fast-check generators, to test an encoder, a parser or a poller. They need nothing native.
import fc, { Arbitrary, Stream, Value } from 'fast-check';
import { decodeCqe, decodeReceive, decodeWqe, type Entry, renderEntry, Wqe } from '../wqe/index.js';
import { mutate } from './cases/mutations.js';
import { Random } from './cases/random.js';
import { type ChoiceTree, draw, type Generate, simplerDraws } from './requests/choices.js';
import { bindingOf, type Limits, type LiveEndpoint, limitsOf, type RequestLimits } from './requests/constraints.js';
import { type CqeSample, cqeSample } from './requests/cqe.js';
import { describe } from './requests/description.js';
import { type ReceiveRequest, receiveRequests } from './requests/receive.js';
import { type Selection, sendRequests, sendSequences, type WqeRequest } from './requests/send.js';

export type { CqeSample, ReceiveRequest, WqeRequest };

export interface WqeConstraints extends Selection, RequestLimits {
  /** A connected endpoint. Requests then use its queue pair, route, keys and limits, and so can be posted to it. */
  readonly endpoint?: LiveEndpoint | undefined;
}

export interface MutationConstraints extends WqeConstraints {
  /** The default is 3. */
  readonly maxMutations?: number;
}

export interface SequenceConstraints extends WqeConstraints {
  /** The default is 8. */
  readonly maxRequests?: number;
}

export type ReceiveConstraints = Pick<
  WqeConstraints,
  'minBuffers' | 'maxBuffers' | 'maxLength' | 'emptyBuffers' | 'endpoint'
>;

/** Lets fast-check draw from one of the fuzzer's generators, and shrink as the fuzzer does. */
class Generated<Item> extends Arbitrary<Item> {
  constructor(private readonly generator: Generate<Item>) {
    super();
  }

  generate(random: fc.Random): Value<Item> {
    const { value, choices } = draw(this.generator, new Random(random.nextInt(0, 2 ** 31 - 1)));
    return new Value(value, choices);
  }

  canShrinkWithoutContext(_: unknown): _ is Item {
    return false;
  }

  shrink(_: Item, context: unknown): Stream<Value<Item>> {
    if (context === undefined) return Stream.nil();
    const simpler = simplerDraws(this.generator, context as ChoiceTree);
    return new Stream(simpler).map(({ value, choices }) => new Value(value, choices));
  }
}

/** Gives a value the text that fast-check prints when it is a counterexample. */
function printedAs<Item extends object>(item: Item, entry: () => Entry, heading?: () => string): Item {
  const value = (): string => {
    const decoded = entry();
    return ['', ...(heading ? [heading()] : []), renderEntry(decoded), `hex: ${decoded.hex}`, ''].join('\n');
  };
  return Object.defineProperty(item, fc.toStringMethod, { value });
}

const printableWqe = (built: Wqe): Wqe => printedAs(built, () => decodeWqe(built));

function printableRequest(request: WqeRequest): WqeRequest {
  printableWqe(request.wqe);
  return printedAs(
    request,
    () => decodeWqe(request.wqe),
    () => describe(request),
  );
}

const limitsFor = (constraints: WqeConstraints): Limits =>
  limitsOf(constraints, constraints.endpoint && bindingOf(constraints.endpoint));

/** A request as `wqe[op](options)` takes it, with the WQE that it gives. Values favour the edges, and shrink towards 0. */
export function wqeRequest(constraints: WqeConstraints = {}): Arbitrary<WqeRequest> {
  const generate = sendRequests(constraints, limitsFor(constraints), constraints.endpoint !== undefined);
  return new Generated((choices) => printableRequest(generate(choices)));
}

/** A WQE in which `validate` finds no error. */
export function validWqe(constraints?: WqeConstraints): Arbitrary<Wqe> {
  return wqeRequest(constraints).map((request) => request.wqe);
}

/** Requests of one queue pair. Their indexes follow on, often across the wrap at 65,536, and the last is signalled. */
export function wqeSequence({ maxRequests = 8, ...constraints }: SequenceConstraints = {}): Arbitrary<WqeRequest[]> {
  const generate = sendSequences(constraints, limitsFor(constraints), maxRequests);
  return new Generated((choices) => generate(choices).map(printableRequest));
}

/** What `wqe.receive(options)` takes, with the bytes that it gives. */
export function receiveRequest({ endpoint, ...limits }: ReceiveConstraints = {}): Arbitrary<ReceiveRequest> {
  const binding = endpoint && { ...bindingOf(endpoint), maxBuffers: endpoint.qp.caps.maxRecvSge };
  const generate = receiveRequests(limitsOf(limits, binding));
  return new Generated((choices) => {
    const request = generate(choices);
    const srq = request.options.next !== undefined;
    return printedAs(
      request,
      () => decodeReceive(request.bytes, { srq }),
      () => describe(request),
    );
  });
}

/** A 64-byte CQE, with the values of its fields. By default some report a success and some an error. */
export function cqe({ failed }: { readonly failed?: boolean } = {}): Arbitrary<CqeSample> {
  return new Generated((choices) => {
    const sample = cqeSample(choices, failed);
    return printedAs(sample, () => decodeCqe(sample.bytes));
  });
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
    return printableWqe(Wqe.from(bytes, transport));
  });
}
