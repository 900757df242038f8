import { GRH_BYTES } from '../../format/context.js';
import { fetches, Opcode, opcodeInfo } from '../../format/opcodes.js';
import { faults, ruleTable } from '../../format/rules/index.js';
import { hasErrors, lastReport } from '../../sandbox/report.js';
import { readExpectation } from '../../wqe/findings.js';
import type { Expectation, ExpectedStatus, Finding } from '../../wqe/index.js';
import { type FuzzCase, type FuzzTransport, fuzzTransports, type Step, takesReceive } from '../cases/case.js';
import { Fields, named } from '../cases/fields.js';
import { messageLength, StagedWqe } from '../cases/staged-wqe.js';
import { type CaseContext, Contexts } from './contexts.js';
import {
  applySuccess,
  type ExpectedFrame,
  followLocalBuffers,
  framesOf,
  markDestinationsUndefined,
  markReceiveUndefined,
} from './effects.js';
import { changesPath, Gap, hasUsualMask, isBeyondSoftwareNic, isOversizedFrame } from './gaps.js';
import { MemoryModel } from './memory.js';
import type { Profile } from './profile.js';

/** A WQE that the card gets to look at: no earlier one has failed. */
export interface StepPrediction {
  readonly opcode: number;
  /** Positions in the rule table, ascending. */
  readonly rules: readonly number[];
  /** A bit for each kind of segment in it, folded into one word. */
  readonly layout: number;
  readonly status: ExpectedStatus;
}

export interface ExpectedReceive {
  readonly step: number;
  readonly status: 'success' | 'loc_len_err' | 'loc_prot_err';
  readonly opcode: number;
  readonly byteLength: number;
  /** The immediate, or the key that is invalidated. */
  readonly imm: number;
}

export interface Prediction {
  /** Up to the first that fails or is not modelled. The rest are flushed. */
  readonly steps: StepPrediction[];
  readonly receives: ExpectedReceive[];
  readonly frames: ExpectedFrame[];
  hasError: boolean;
  /** Set when the case is not modelled. */
  gap: Gap | undefined;
}

const FIRST_FENCE = named('ctrl', 'fm', 'fence');
const RULE_COUNT = ruleTable.length;
const REMEMBERED_RULES = 3;

const ruleOfFault = faults.map(({ rule }) => ruleTable.indexOf(rule));
// The expectation follows from rules alone, and wording each finding would take longer than running the case.
const unworded = ruleTable.map(
  ({ name, severity }): Finding => ({ rule: name, severity, field: '', offset: 0, message: '' }),
);
const isAtPeer = ruleTable.map(({ remote }) => remote === true);
const BAD_INVALIDATION = ruleTable.findIndex(({ name }) => name === 'bad-invalidate-key');
const receiveErrors = ruleTable.map(
  ({ name }) => (({ 'bad-receive-buffer': 'loc_prot_err', 'receive-too-short': 'loc_len_err' }) as const)[name],
);

/** Says what a case should do: the validator gives each status, and the memory model the bytes. */
export class Predictor {
  readonly memory = new MemoryModel();
  readonly #contexts: Contexts;
  readonly #staged = new StagedWqe();
  readonly #report = lastReport();
  readonly #expectations = new Map<number, Expectation>();
  #peerFailed = false;
  #keyIsUnfollowed = false;

  constructor(private readonly profile: Profile) {
    this.#contexts = new Contexts(profile);
  }

  /** `onStep` is called before each WQE is checked, with the validator's state at that point. */
  predict(fuzzCase: FuzzCase, onStep?: (step: Step, context: CaseContext) => void): Prediction {
    const prediction: Prediction = { steps: [], receives: [], frames: [], hasError: false, gap: undefined };
    const context = this.#contexts.for(fuzzCase);
    this.memory.restart();
    this.#peerFailed = this.#keyIsUnfollowed = false;
    for (const step of fuzzCase.steps) {
      if (step.via === 'ring') context.checkIndex();
      onStep?.(step, context);
      const status = this.#predictStep(step, fuzzCase, context, prediction);
      prediction.gap ??= this.memory.gap;
      if (status !== 'success' || prediction.gap) break;
      if (prediction.steps.length < fuzzCase.steps.length)
        context.advance(this.#staged.buffer, this.#staged.get(Fields.opcode) === Opcode.UMR);
    }
    if (prediction.gap) this.memory.markAllUndefined();
    return prediction;
  }

  #predictStep(step: Step, fuzzCase: FuzzCase, context: CaseContext, prediction: Prediction): ExpectedStatus {
    const staged = this.#staged.load(step.bytes);
    const verdict = staged.buffer.checkWqe(0, staged.length, context.queue);
    const rules = this.#brokenRules();
    const opcode = staged.get(Fields.opcode);
    const { status, dropped } = this.#expectation(rules, fuzzCase.transport, opcode);
    staged.readSegments();
    let layout = 0;
    for (let position = 1; position < staged.count; position++) layout |= 1 << staged.kindAt(position);
    prediction.steps.push({ opcode, rules, layout, status });
    prediction.hasError ||= hasErrors(verdict);
    prediction.gap = this.#gapOf(status, opcode);
    if (prediction.gap) return status;

    this.memory.beginStep(staged.get(Fields.fm) >= FIRST_FENCE);
    if (status === 'success' && !dropped) this.#succeed(step, fuzzCase, context, prediction);
    else if (status === 'loc_prot_err' || status === 'loc_len_err')
      markDestinationsUndefined(staged, fuzzCase, this.memory);
    else if (status !== 'loc_qp_op_err' && status !== 'mw_bind_err') this.#failAtPeer(rules, fuzzCase, prediction);
    return status;
  }

  #succeed(step: Step, fuzzCase: FuzzCase, context: CaseContext, prediction: Prediction): void {
    const staged = this.#staged;
    const opcode = staged.get(Fields.opcode);
    applySuccess(staged, fuzzCase, this.memory, this.profile.simulated);
    this.#keyIsUnfollowed ||= opcode === Opcode.UMR && !hasUsualMask(staged);
    if (!takesReceive(step)) return;
    if (fuzzCase.transport === 'eth') prediction.frames.push(...framesOf(staged, this.memory));
    else this.#expectReceive('success', fuzzCase, prediction);
    if (opcode === Opcode.SEND_INVAL) context.invalidate(staged.get(Fields.imm));
  }

  #failAtPeer(rules: readonly number[], fuzzCase: FuzzCase, prediction: Prediction): void {
    followLocalBuffers(this.#staged, this.memory);
    const atPeer = rules.filter((rule) => isAtPeer[rule]);
    // UC hides the peer's answer from the sender, but not from the peer's memory and completions.
    if (atPeer.includes(BAD_INVALIDATION)) prediction.gap = Gap.status;
    const receiveError = atPeer.map((rule) => receiveErrors[rule]).find(Boolean);
    if (!receiveError) return;
    // An empty datagram has only the room of a GRH to fill, and without one a card need not touch it.
    if (fuzzCase.transport === 'ud' && messageLength(this.#staged) === 0) prediction.gap = Gap.status;
    markReceiveUndefined(fuzzCase, this.memory);
    if (atPeer.length === 1) this.#expectReceive(receiveError, fuzzCase, prediction);
    this.#peerFailed = true;
  }

  #expectReceive(status: ExpectedReceive['status'], { transport }: FuzzCase, { steps, receives }: Prediction): void {
    const byteLength = this.memory.length + (transport === 'ud' ? GRH_BYTES : 0);
    const [opcode, imm] = [this.#staged.get(Fields.opcode), this.#staged.get(Fields.imm)];
    receives.push({ step: steps.length - 1, status, opcode, byteLength, imm });
  }

  #gapOf(status: ExpectedStatus, opcode: number): Gap | undefined {
    if (status === 'unknown') return Gap.status;
    if (status === 'loc_qp_op_err') return undefined;
    if (this.profile.simulated && isBeyondSoftwareNic(this.#staged)) return Gap.notRun;
    if (this.#keyIsUnfollowed) return Gap.afterUnusualUmr;
    if (isOversizedFrame(this.#staged)) return Gap.oversizedFrame;
    if (changesPath(this.#staged)) return Gap.path;
    const shape = opcodeInfo[opcode]?.shape;
    return this.#peerFailed && (shape === 'send' || shape === 'write') ? Gap.afterPeerError : undefined;
  }

  /** The validator's expectation for its last check. With up to three rules there are few enough to remember. */
  #expectation(rules: readonly number[], transport: FuzzTransport, opcode: number): Expectation {
    const unpredictable = Number(this.#report.isUnpredictable);
    let key = 4 * fuzzTransports.indexOf(transport) + 2 * Number(fetches(opcode)) + unpredictable;
    for (let position = 0; position < REMEMBERED_RULES; position++)
      key = key * (RULE_COUNT + 1) + (position < rules.length ? (rules[position] as number) : RULE_COUNT);
    const isRemembered = rules.length <= REMEMBERED_RULES;
    const known = isRemembered ? this.#expectations.get(key) : undefined;
    if (known) return known;
    const expectation = readExpectation(
      rules.map((rule) => unworded[rule] as Finding),
      transport,
      opcode,
      true,
    );
    if (isRemembered) this.#expectations.set(key, expectation);
    return expectation;
  }

  #brokenRules(): number[] {
    const rules: number[] = [];
    for (let position = 0, count = this.#report.faultCount; position < count; position++) {
      const rule = ruleOfFault[this.#report.faultAt(position)] as number;
      if (rules.includes(rule)) continue;
      let place = rules.length;
      for (; place > 0 && (rules[place - 1] as number) > rule; place--) rules[place] = rules[place - 1] as number;
      rules[place] = rule;
    }
    return rules;
  }
}
