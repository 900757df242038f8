// `wqekit/wqe`: builds, validates and decodes WQEs. It needs nothing native, and runs in a browser too.

export type { LocalKey, RemoteKey, U64 } from '../base/values.js';
export { Batch } from '../batch/batch.js';
export type { ManyRequests } from '../batch/many.js';
export type { PreparedBatch } from '../batch/prepared.js';
export type { Series } from '../batch/series.js';
export { Span, type SpanSource } from '../batch/span.js';
export type { Access, DeviceProfile, KeyInfo, Sge, ValidationContext } from '../format/context.js';
export { Opcode, type Transport } from '../format/opcodes.js';
export type { ExpectedStatus, RuleInfo } from '../format/rules/rule.js';
export * from './build/builder.js';
export type { ControlOptions } from './build/control.js';
export type { RemoteBuffer } from './build/data.js';
export type { AddressVector, EndpointRoute, Route } from './build/route.js';
export { decodeCqe, decodeReceive, decodeWqe } from './decode.js';
export { encodeEntry } from './encode-entry.js';
export type { CqeEntry, Entry, ReceiveEntry, WqeEntry } from './entry.js';
export type { SegmentEntry } from './fields.generated.js';
export { type FieldValue, listFields, setField } from './fields.js';
export type { Expectation, Finding } from './findings.js';
export { renderEntry, toCArray } from './render.js';
export { type RingValidation, validateRing } from './ring.js';
export { rules } from './rules.js';
export { type Validation, validate, validateSequence } from './validate.js';
export {
  AtomicSegment,
  CtrlFlag,
  CtrlSegment,
  DataSegment,
  InlineSegment,
  RaddrSegment,
  type SegmentView,
  segment,
} from './views.js';
export { Wqe } from './wqe.js';
