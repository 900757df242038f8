// Generates requests for a send queue, one at a time or as a short sequence.
import { choice, integer } from '../../base/values.js';
import type { LocalBuffer } from '../../format/context.js';
import { BLOCK_BYTES } from '../../format/field.js';
import { opcodes, type Transport, transports } from '../../format/opcodes.js';
import type { PeerBuffer } from '../../wqe/build/data.js';
import type { EndpointRoute, RemoteBuffer, Sge, Wqe, wqe } from '../../wqe/index.js';
import { weighted } from '../cases/random.js';
import { Choices, type Distribution, type Generate } from './choices.js';
import { type Limits, listOf } from './constraints.js';
import { bits } from './edges.js';
import { build, type Form, forms, type Op, type Options } from './forms.js';
import { route } from './routes.js';

/** A builder's options as they are generated: every key is a number, and no route is an endpoint's. */
export type Plain<Value> = Value extends
  | Uint8Array
  | Sge
  | RemoteBuffer
  | string
  | number
  | bigint
  | boolean
  | undefined
  ? Value
  : Value extends LocalBuffer | PeerBuffer
    ? never
    : {
        [Name in keyof Value]: Name extends 'lkey' | 'rkey' | 'key' | 'invalidateRkey'
          ? number
          : Plain<Name extends 'route' ? Exclude<Value[Name], EndpointRoute> : Value[Name]>;
      };

export type WqeRequest = {
  [Name in Op]: {
    readonly op: Name;
    readonly transport: Transport;
    readonly options: Plain<Parameters<(typeof wqe)[Name]>[0]>;
    readonly wqe: Wqe;
  };
}[Op];

export interface Selection {
  /** The default is every transport. */
  readonly transport?: Transport | readonly Transport[] | undefined;
  /** Builders by their names in `wqe`. The default is all that the transport allows. */
  readonly op?: Op | readonly Op[] | undefined;
}

/** What the requests of a sequence share or inherit. */
interface Place {
  readonly qpn: number;
  readonly index: number;
  readonly mustSignal: boolean;
}

const FENCES = ['none', 'fenceAndSmall', 'small', 'fence'] as const;
const fenceModes: Distribution = (random, max) => (random.chance(0.6) ? 0 : random.between(1, max));
/** Most encoders are written for RC, which is the first of a form's transports if it has it at all. */
const firstOften: Distribution = (random, max) => (random.chance(0.4) ? 0 : random.below(max + 1));
const INDEX_BITS = 16;

export const ops: readonly Op[] = [...new Set(forms.map(({ op }) => op))];

function complete(form: Form, transport: Transport, choices: Choices, limits: Limits, place?: Place): WqeRequest {
  const { binding, flags } = limits;
  const { op } = form;
  const options: Options = {
    qpn: binding?.qpn ?? place?.qpn ?? bits(choices, 'qpn', 24),
    index: place?.index ?? bits(choices, 'index', INDEX_BITS),
    signaled: flags.includes('signaled') && (place?.mustSignal || choices.chance('signaled')),
    fence: flags.includes('fence') ? choices.pick('fence', FENCES, fenceModes) : 'none',
  };
  if (form.isLocal) options.transport = transport;
  else options.route = binding?.route ?? route(choices.group('route'), transport);
  form.complete({ op, transport, choices, limits, options });
  const built = build(op, options);
  // This builder is for Ethernet alone, and has no option that says so.
  if (op === 'multiPacket') delete options.transport;
  return { op, transport, options, wqe: built } as unknown as WqeRequest;
}

interface Candidate {
  readonly form: Form;
  readonly transports: readonly Transport[];
}

/** The forms that the limits allow, each with the transports on which its simplest request fits them. */
export function candidatesFor({ transport = transports }: Selection, limits: Limits): Candidate[] {
  const named = listOf(transport);
  for (const name of named) choice('transport', name, transports);
  const { binding, flags, maxDs } = limits;
  const wanted = transports.filter((name) => named.includes(name) && (binding?.route.transport ?? name) === name);
  const fits = (form: Form, name: Transport): boolean =>
    (opcodes[form.opcode].transports?.includes(name) ?? true) &&
    meets(complete(form, name, new Choices(undefined), limits), limits.minBuffers, maxDs);
  return forms
    .filter(({ needs, isBindable }) => (!needs || flags.includes(needs)) && (isBindable || !binding))
    .map((form) => ({ form, transports: wanted.filter((name) => fits(form, name)) }))
    .filter((candidate) => candidate.transports.length > 0);
}

function meets({ options, wqe: built }: WqeRequest, minBuffers: number, maxDs: number): boolean {
  const count = 'data' in options ? (options.data?.length ?? 0) : minBuffers;
  return built.ds <= maxDs && count >= minBuffers;
}

function chosenCandidates(selection: Selection, limits: Limits): Candidate[] {
  if (listOf(selection.transport).length === 0 || listOf(selection.op).length === 0)
    throw new RangeError('transport and op must not be empty');
  const allowed = candidatesFor(selection, limits);
  if (allowed.length === 0) throw new RangeError('no request meets these limits on these transports');
  const names = [...new Set(allowed.map(({ form }) => form.op))];
  const wanted = listOf(selection.op ?? names);
  const missing = wanted.find((name) => !names.includes(name));
  if (missing !== undefined)
    throw new RangeError(`op must be one of ${names.join(', ')} here, not ${JSON.stringify(missing)}`);
  return allowed.filter(({ form }) => wanted.includes(form.op));
}

function generatorOf(
  candidates: readonly Candidate[],
  limits: Limits,
): (choices: Choices, place?: Place) => WqeRequest {
  const positions = weighted(candidates.map(({ form }, position) => [form.weight, position] as const));
  const byWeight: Distribution = (random) => random.pick(positions);
  return (choices, place) => {
    const { form, transports: allowed } = choices.pick('form', candidates, byWeight);
    const transport = choices.pick('transport', allowed, firstOften);
    const request = complete(form, transport, choices, limits, place);
    if (meets(request, limits.minBuffers, limits.maxDs)) return request;
    // A long address vector or header has used the room up. The simplest request is known to fit.
    return complete(form, transport, new Choices(undefined), limits, place);
  };
}

/** `mustSignal` is for requests that will be posted one at a time, and waited for. */
export function sendRequests(selection: Selection, limits: Limits, mustSignal = false): Generate<WqeRequest> {
  const generate = generatorOf(chosenCandidates(selection, limits), limits);
  const place = mustSignal ? { qpn: 0, index: 0, mustSignal } : undefined;
  return (choices) => generate(choices, place);
}

const nearTheWrap: Distribution = (random, max) => (random.chance(0.5) ? max - random.below(8) : random.below(max));

/** Requests of one queue, each at the index where the one before it ends. The last is signalled. */
export function sendSequences(selection: Selection, limits: Limits, maxRequests: number): Generate<WqeRequest[]> {
  integer('maxRequests', maxRequests, 1, 1024);
  const candidates = chosenCandidates(selection, limits);
  const generators = transports
    .map((name) =>
      candidates.flatMap(({ form, transports: on }) => (on.includes(name) ? { form, transports: [name] } : [])),
    )
    .filter((onOne) => onOne.length > 0)
    .map((onOne) => generatorOf(onOne, limits));
  return (choices) => {
    const generate = choices.pick('transport', generators, firstOften);
    const qpn = bits(choices, 'qpn', 24);
    let index = choices.upTo('index', 2 ** INDEX_BITS - 1, nearTheWrap);
    return choices.list('requests', 1, maxRequests).map((item, position, { length }) => {
      const request = generate(item, { qpn, index, mustSignal: position === length - 1 });
      index = (index + Math.ceil(request.wqe.byteLength / BLOCK_BYTES)) % 2 ** INDEX_BITS;
      return request;
    });
  };
}
