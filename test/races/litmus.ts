// Litmus tests: short programs, and every outcome that their source allows. Any other outcome is forbidden.
import { type Liberty, type LoopbackOptions, wqe } from '../../src/index.js';
import { FLAG, NEW, nameOf, OLD, type Rig, WORD, X, Y } from './rig.js';

export interface Litmus {
  readonly name: string;
  readonly source: string;
  readonly options?: LoopbackOptions;
  readonly device?: string;
  /** The only outcome in order, and the only one of the cured program. */
  readonly good: string;
  /** The other outcomes that are allowed, the liberty that is enough for one of them, and what rules them out. */
  readonly race?: { readonly bad: readonly string[]; readonly liberty: Liberty; readonly cure: string };
  run(rig: Rig, cured: boolean): string;
}

const TABLE = 'InfiniBand specification, table of work request operation ordering';
const POST_SEND = 'ibv_post_send(3), on when a buffer may be reused';
const RELAXED = 'ibv_reg_mr(3), on IBV_ACCESS_RELAXED_ORDERING';
const IN_ORDER = 'ibv_query_qp_data_in_order(3)';
const FENCE = { liberty: 'passing', cure: 'a fence' } as const;
const WAIT = 'a wait for the completion';

const fenced: Litmus[] = [
  {
    name: 'a write of what a read brings',
    source: TABLE,
    good: 'new',
    race: { ...FENCE, bad: ['old', 'poison'] },
    run(rig, fence) {
      rig.remote[X] = NEW;
      rig.read(X, X);
      rig.write(X, Y, { fence });
      return rig.atEnd(rig.remote, Y);
    },
  },
  {
    name: 'the same behind a small fence',
    source: 'libmlx5, qp.c: IBV_SEND_FENCE is not the small fence',
    good: 'new',
    race: { ...FENCE, bad: ['old', 'poison'], cure: 'the full fence' },
    run(rig, cured) {
      rig.remote[X] = NEW;
      rig.read(X, X);
      rig.write(X, Y, { fence: cured ? 'fence' : 'small' });
      return rig.atEnd(rig.remote, Y);
    },
  },
  {
    name: 'a send of what a read brings',
    source: TABLE,
    good: 'new',
    race: { ...FENCE, bad: ['old', 'poison'] },
    run(rig, fence) {
      rig.remote[X] = NEW;
      rig.server.postRecv([rig.server.mr.range(Y, WORD)]);
      rig.read(X, X);
      rig.post({ op: 'send', data: [rig.word(X)], fence });
      rig.next(rig.server);
      return nameOf(rig.remote[Y]);
    },
  },
  {
    name: "a write of an atomic's result",
    source: TABLE,
    good: 'new',
    race: { ...FENCE, bad: ['old'] },
    run(rig, fence) {
      rig.remote[X] = NEW;
      rig.add(X, X);
      rig.write(X, Y, { fence });
      return rig.atEnd(rig.remote, Y);
    },
  },
  {
    name: 'a write of what a copy brings',
    source: 'mlx5dv_wr_post(3), on mlx5dv_wr_memcpy',
    options: { operations: ['write', 'memcpy'] },
    good: 'new',
    race: { ...FENCE, bad: ['old'] },
    run(rig, fence) {
      rig.local[Y] = NEW;
      rig.post({ op: 'memcpy', source: rig.word(Y), destination: rig.word(X), length: WORD });
      rig.write(X, Y, { fence });
      return rig.atEnd(rig.remote, Y);
    },
  },
  {
    name: 'a read of a word, then a write to it',
    source: TABLE,
    good: 'old',
    race: { ...FENCE, bad: ['new'] },
    run(rig, fence) {
      rig.read(X, X);
      rig.put(X, { fence });
      return rig.atEnd(rig.local, X);
    },
  },
  {
    name: 'a read of a word, then an atomic on it',
    source: TABLE,
    good: 'old',
    race: { ...FENCE, bad: ['new'] },
    run(rig, fence) {
      rig.read(X, X);
      rig.add(X, Y, { fence });
      return rig.atEnd(rig.local, X);
    },
  },
  {
    name: 'an atomic on a word, then a write to it',
    source: TABLE,
    good: '7',
    race: { ...FENCE, bad: ['8'] },
    run(rig, fence) {
      rig.add(X, Y);
      rig.put(X, { value: 7, fence });
      return rig.atEnd(rig.remote, X);
    },
  },
  {
    name: 'a write through a key, behind the UMR that moves the key',
    source: 'libmlx5, qp.c: the WQE behind a UMR gets the small fence',
    options: { operations: ['write', 'keyList'] },
    good: 'new',
    race: { ...FENCE, bad: ['old'], cure: 'the small fence' },
    run(rig, cured) {
      const { qp, pd } = rig.client;
      using key = pd.createIndirectKey();
      rig.local[Y] = NEW;
      rig.post({ op: 'keyList', key, entries: [rig.word(X)], access: [] });
      rig.finish();
      rig.post({ op: 'keyList', key, entries: [rig.word(Y)], access: [] });
      const [data, remote] = [[key.range(0, WORD)], rig.server.mr.range(Y, WORD)];
      rig.post(wqe.write({ qpn: qp.number, data, remote, signaled: true, fence: cured ? 'small' : 'none' }));
      return rig.atEnd(rig.remote, Y);
    },
  },
];

const kept: Litmus[] = [
  {
    name: 'a write, then its flag',
    source: TABLE,
    good: 'new',
    run(rig) {
      rig.local[X] = NEW;
      rig.write(X, X);
      rig.put(FLAG);
      return rig.atFlag(X);
    },
  },
  {
    name: 'a write, then an atomic as its flag',
    source: TABLE,
    good: 'new',
    run(rig) {
      rig.put(X);
      rig.add(FLAG, Y);
      return rig.atFlag(X);
    },
  },
  {
    name: 'two writes to one word',
    source: TABLE,
    good: 'new',
    run(rig) {
      rig.put(X, { value: 7 });
      rig.put(X);
      return rig.atEnd(rig.remote, X);
    },
  },
  {
    name: 'a write to a word, then a read of it',
    source: TABLE,
    good: 'new',
    run(rig) {
      rig.put(X);
      rig.read(X, X);
      return rig.atEnd(rig.local, X);
    },
  },
  {
    name: 'an atomic on a word, then a read of it',
    source: TABLE,
    good: 'new',
    run(rig) {
      rig.add(X, Y);
      rig.read(X, X);
      return rig.atEnd(rig.local, X);
    },
  },
  {
    name: 'two reads of a counter that rises all the time',
    source: TABLE,
    good: 'in order',
    run(rig) {
      rig.read(X, X);
      rig.read(X, Y);
      for (let read = 0; read < 2; read++) rig.until(() => rig.remote[X]++ > 0 && rig.poll());
      return rig.local[X] <= rig.local[Y] ? 'in order' : 'reversed';
    },
  },
  {
    name: 'atomics on one word from two queue pairs',
    source: 'verbs.h, IBV_ATOMIC_HCA: atomics are atomic within the card',
    good: '3, from 1 and 2',
    run(rig) {
      rig.add(X, X);
      rig.add(X, Y, {}, rig.other.client);
      return `${rig.atEnd(rig.remote, X)}, from ${[rig.local[X], rig.local[Y]].sort().join(' and ')}`;
    },
  },
  {
    name: 'the completions of a read, a write and an atomic',
    source: 'InfiniBand specification: a send queue completes in order',
    good: 'rdma_read, rdma_write, fetch_add',
    run(rig) {
      rig.read(X, X);
      rig.write(Y, Y);
      rig.add(FLAG, FLAG);
      return [rig.next(), rig.next(), rig.next()].map(({ opcode }) => opcode).join(', ');
    },
  },
];

const buffers: Litmus[] = [
  {
    name: 'a source that is changed after the post',
    source: POST_SEND,
    good: 'old',
    race: { bad: ['new'], liberty: 'late-read', cure: WAIT },
    run(rig, waits) {
      rig.write(X, X);
      if (waits) rig.finish();
      rig.local[X] = NEW;
      return rig.atEnd(rig.remote, X);
    },
  },
  {
    name: 'an inline source that is changed after the post',
    source: POST_SEND,
    good: 'new',
    run(rig) {
      rig.local[X] = NEW;
      rig.post({ op: 'write', inline: rig.local.subarray(X, X + WORD), remote: rig.server.mr });
      rig.local[X] = OLD;
      return rig.atEnd(rig.remote, X);
    },
  },
  {
    name: 'a source that is deregistered when the peer has the message',
    source: 'Linux b4b591c87f2b, "nvme-rdma: don\'t suppress send completions"',
    good: 'success',
    race: { bad: ['loc_prot_err'], liberty: 'reread', cure: WAIT },
    run(rig, waits) {
      using source = rig.client.pd.allocMr(WORD);
      rig.server.postRecv();
      rig.post({ op: 'send', data: [source] });
      rig.next(rig.server);
      if (!waits) source.close();
      const { status } = rig.next();
      if (status !== 'success') rig.pair.reset();
      return status;
    },
  },
  {
    name: 'a target that is cleared after the post',
    source: 'DeepEP issue 310',
    good: 'old',
    race: { bad: ['new'], liberty: 'late-data', cure: WAIT },
    run(rig, waits) {
      rig.put(X);
      if (waits) rig.finish();
      rig.remote[X] = OLD;
      return rig.atEnd(rig.remote, X);
    },
  },
  {
    name: "a read's target, looked at after the post",
    source: POST_SEND,
    good: 'new',
    race: { bad: ['old', 'poison'], liberty: 'poison', cure: WAIT },
    run(rig, waits) {
      rig.remote[X] = NEW;
      rig.read(X, X);
      if (waits) rig.finish();
      return nameOf(rig.local[X]);
    },
  },
  {
    name: "a send's completion, looked for when the reply has come",
    source: 'Linux 4af7f7ff92a4, "nvme-rdma: don\'t complete requests before a send work request has completed"',
    good: 'there',
    race: { bad: ['missing'], liberty: 'late-completion', cure: WAIT },
    run(rig, waits) {
      for (const side of [rig.client, rig.server]) side.postRecv([side.mr.range(Y, WORD)]);
      rig.post({ op: 'send', data: [rig.word(X)] });
      rig.next(rig.server);
      rig.post({ op: 'send', inline: Uint8Array.of(NEW) }, rig.server);
      const seen = new Set<unknown>();
      while (!seen.has('recv') || (waits && !seen.has('send'))) seen.add(rig.next().opcode);
      return seen.has('send') ? 'there' : 'missing';
    },
  },
];

function lastWordPolled(rig: Rig, cured: boolean) {
  rig.local.fill(NEW, X, Y);
  rig.post({ op: 'write', data: [rig.client.mr.range(X, Y)], remote: rig.server.mr });
  rig.put(FLAG);
  rig.until(() => rig.remote[cured ? FLAG : Y - 1] === NEW);
  return nameOf(rig.remote[X]);
}

const placement: Litmus[] = [
  {
    name: 'data on one queue pair, and its flag on another',
    source: 'NVSHMEM, ibgda_device.cuh: a fence waits on every queue pair',
    good: 'new',
    race: { bad: ['old'], liberty: 'queue-order', cure: WAIT },
    run(rig, waits) {
      rig.put(X);
      if (waits) rig.finish();
      rig.put(FLAG, { from: rig.other.client });
      return rig.atFlag(X);
    },
  },
  {
    name: 'data to one DC target, and its flag to another',
    source: 'inferred from mlx5dv_wr_post(3): a DC initiator connects to each target anew',
    options: { transport: 'dci' },
    good: 'new',
    race: { bad: ['old'], liberty: 'dc-order', cure: 'one target for both' },
    run(rig, cured) {
      rig.put(X);
      rig.put(FLAG, { route: (cured ? rig.client : rig.other.client).route });
      return rig.atFlag(X);
    },
  },
  {
    name: 'two sends on SRD',
    source: 'efadv_create_qp_ex(3): SRD delivers out of order',
    device: 'efa_soft0',
    good: '1 2',
    race: { bad: ['2 1'], liberty: 'srd-order', cure: WAIT },
    run(rig, waits) {
      for (const imm of [1, 2]) {
        rig.server.postRecv();
        rig.post({ op: 'send', data: [rig.word(X)], imm });
        if (waits) rig.finish();
      }
      return `${rig.next(rig.server).imm} ${rig.next(rig.server).imm}`;
    },
  },
  {
    name: 'data and its flag, both through a relaxed key',
    source: RELAXED,
    good: 'new',
    race: { bad: ['old'], liberty: 'relaxed-order', cure: 'a strict key for the flag' },
    run(rig, cured) {
      rig.put(X, { through: rig.relaxed });
      rig.local[FLAG] = NEW;
      rig.post({
        op: 'write',
        data: [rig.word(FLAG)],
        remote: (cured ? rig.server.mr : rig.relaxed).range(FLAG, WORD),
      });
      return rig.atFlag(X);
    },
  },
  {
    name: 'two writes to one word through a relaxed key',
    source: RELAXED,
    good: 'new',
    race: { bad: ['7'], liberty: 'relaxed-order', cure: WAIT },
    run(rig, waits) {
      rig.put(X, { through: rig.relaxed, value: 7 });
      if (waits) rig.finish();
      rig.put(X, { through: rig.relaxed });
      return rig.atEnd(rig.remote, X);
    },
  },
  {
    name: 'relaxed data, then a write with immediate',
    source: RELAXED,
    good: 'new',
    run(rig) {
      rig.server.postRecv();
      rig.put(X, { through: rig.relaxed });
      rig.put(FLAG, { through: rig.relaxed, imm: 1 });
      rig.next(rig.server);
      return nameOf(rig.remote[X]);
    },
  },
  {
    name: 'relaxed data, then a read of it',
    source: RELAXED,
    good: 'new',
    run(rig) {
      rig.put(X, { through: rig.relaxed });
      rig.post({ op: 'read', data: [rig.word(X)], remote: rig.relaxed });
      return rig.atEnd(rig.local, X);
    },
  },
  {
    name: 'relaxed data, looked at when it has completed',
    source: RELAXED,
    good: 'new',
    run(rig) {
      rig.put(X, { through: rig.relaxed });
      rig.put(Y, { through: rig.relaxed });
      rig.next();
      return nameOf(rig.remote[X]);
    },
  },
  { name: "a message's first byte, when its last has come", source: IN_ORDER, good: 'new', run: lastWordPolled },
  {
    name: 'the same where data is not in order',
    source: IN_ORDER,
    good: 'new',
    race: { bad: ['old'], liberty: 'byte-order', cure: 'a flag of its own' },
    run: lastWordPolled,
  },
];

export const LITMUS_TESTS = [...fenced, ...kept, ...buffers, ...placement];
