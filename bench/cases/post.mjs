// The CPU cost of filling in, validating and posting WQEs, and of polling for them.
import { Batch, CompletionList, Span, wqe } from 'wqekit';
import { startProgram, startPython } from '../support/peers.mjs';
import * as workload from '../support/workload.mjs';

// As constants of this module, these fold into the loops, as they do in the C peer.
const { BATCH, BATCHES_PER_ROUND, INLINE_LENGTH, LENGTH, ROUND, ROUNDS_PER_SAMPLE } = workload;
const { completeUnexecuted, connectPair, openSteppedDevice, postingSide } = workload;
const ATOMIC_BYTES = 8;
const SCATTERS = 16;

/** Starts the device and the peers that `sides` asks for, and closes them afterwards. */
function withPeers(sides) {
  return async () => {
    const device = openSteppedDevice();
    const c = await startProgram(['bench/peers/post.cpp']);
    let python;
    const pyverbs = (request) => {
      python ??= startPython('bench/peers/post.py');
      return python.side('pyverbs', request);
    };
    const close = () => {
      for (const open of [c, python, device]) open?.close();
    };
    return { ...sides({ device, c, pyverbs }), close };
  };
}

function seriesOfWrites({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  return postingSide('wqekit', client.cq, (start) => {
    const writes = batch.clear().writes(target, source);
    for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) writes.add(offset, offset, LENGTH, i);
    client.qp.post(batch.signaled());
  });
}

function scatteredWrites({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  const column = (first, step) =>
    Uint32Array.from({ length: BATCH }, (_, i) => ((first + i) * step * LENGTH) % workload.BUFFER_BYTES);
  const scatters = Array.from({ length: SCATTERS }, (_, at) => [column(at * BATCH, 7919), column(at * BATCH, 4099)]);
  return postingSide('wqekit', client.cq, (start) => {
    const scatter = scatters[(start / (BATCH * LENGTH)) % SCATTERS];
    const writes = batch.clear().writes(target, source);
    writes.addMany({ remoteOffsets: scatter[0], offsets: scatter[1], length: LENGTH, firstId: 0 });
    client.qp.post(batch.signaled());
  });
}

function stridedWrites({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  return postingSide('wqekit', client.cq, (start) => {
    const writes = batch.clear().writes(target, source);
    writes.addMany({ count: BATCH, remoteOffset: start, offset: start, length: LENGTH, firstId: 0 });
    client.qp.post(batch.signaled());
  });
}

function eightWritesAtATime({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  return postingSide('wqekit', client.cq, (start) => {
    for (let i = 0, offset = start; i < BATCH; ) {
      const writes = batch.clear().writes(target, source);
      const end = i + 8;
      for (; i < end; i++, offset += LENGTH) writes.add(offset, offset, LENGTH, i);
      client.qp.post(i === BATCH ? batch.signaled() : batch);
    }
  });
}

function oneWriteAtATime({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  return postingSide('wqekit', client.cq, (start) => {
    for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) {
      batch.clear().write(target, offset, i).data(source, offset, LENGTH);
      client.qp.post(i === BATCH - 1 ? batch.signaled() : batch);
    }
  });
}

function chainedWrites({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  return postingSide('wqekit write().data()', client.cq, (start) => {
    batch.clear();
    for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) {
      batch.write(target, offset, i).data(source, offset, LENGTH);
    }
    client.qp.post(batch.signaled());
  });
}

function preparedWrites({ client }) {
  const write = { qpn: client.qp.number, remote: client.remote, data: [client.mr.range(0, LENGTH)] };
  const prepared = client.qp.prepare(
    Array.from({ length: BATCH }, (_, i) => wqe.write({ ...write, signaled: i === BATCH - 1 })),
  );
  return postingSide('wqekit', client.cq, (start) => {
    for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) prepared.move(i, offset, offset);
    client.qp.post(prepared);
  });
}

function mixedRequests({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const payload = new Uint8Array(INLINE_LENGTH);
  const batch = new Batch();
  return postingSide('wqekit', client.cq, (start) => {
    batch.clear();
    for (let i = 0, offset = start; i < BATCH; i += 4, offset += 4 * LENGTH) {
      batch.send(i).inline(payload);
      batch
        .send(i + 1)
        .data(source, offset, LENGTH)
        .data(source, offset + LENGTH, LENGTH);
      batch.read(target, offset, i + 2).data(source, offset + 2 * LENGTH, LENGTH);
      batch.fetchAdd(target, offset + LENGTH, 1, i + 3).data(source, offset + 3 * LENGTH, ATOMIC_BYTES);
    }
    client.qp.post(batch.signaled());
  });
}

function singleWrites({ client, server }) {
  const { qp, mr } = client;
  function post(start) {
    for (let i = 0, offset = start; i < BATCH; i++, offset += LENGTH) {
      const remote = server.mr.range(offset, LENGTH);
      const data = [mr.range(offset, LENGTH)];
      qp.postRaw(wqe.write({ qpn: qp.number, remote, data, signaled: i === BATCH - 1 }), { id: i });
    }
  }
  // So that a sample lasts about as long as one of pyverbs', and is interrupted as often.
  const rounds = 16;
  return postingSide('wqekit', client.cq, post, rounds);
}

function polling({ client }) {
  const source = new Span(client.mr);
  const target = new Span(client.remote);
  const batch = new Batch();
  for (let i = 0; i < BATCH; i++)
    batch
      .write(target, i * LENGTH, i)
      .data(source, i * LENGTH, LENGTH)
      .signaled();
  const completions = new CompletionList(BATCH);

  function pollRound() {
    let idSum = 0;
    for (let i = 0; i < BATCHES_PER_ROUND; i++) {
      const count = client.cq.pollMany(completions);
      if (completions.failures !== 0) throw new Error('a request failed');
      for (let position = 0; position < count; position++) idSum += completions.id(position);
    }
    return idSum;
  }
  function sample() {
    let elapsed = 0;
    for (let round = 0; round < ROUNDS_PER_SAMPLE; round++) {
      for (let i = 0; i < BATCHES_PER_ROUND; i++) client.qp.post(batch);
      completeUnexecuted();
      const start = performance.now();
      const idSum = pollRound();
      elapsed += performance.now() - start;
      if (idSum !== (ROUND * (BATCH - 1)) / 2) throw new Error('some ids did not come back');
    }
    return (elapsed * workload.NANOSECONDS_PER_MS) / (ROUND * ROUNDS_PER_SAMPLE);
  }
  return { label: 'wqekit', sample };
}

const direct = { direct: true, maxInline: 0 };
const unit = 'ns per WQE';

export const cases = [
  {
    name: 'direct-write',
    work: '64 one-SGE writes per doorbell, direct',
    unit,
    target: { atMost: 1 },
    setup: withPeers(({ device, c }) => ({
      ours: seriesOfWrites(connectPair(device, direct)),
      peer: c.side('C ibv_wr_*', 'wr'),
      others: [c.side('C ibv_post_send', 'post-send'), chainedWrites(connectPair(device, direct))],
    })),
  },
  ...[
    ['direct-scattered', '64 scattered writes from arrays, with addMany', 0.55, scatteredWrites, 'scattered'],
    ['direct-strided', '64 writes at a stride, with addMany', 1, stridedWrites, 'wr'],
    ['direct-eight', '8 one-SGE writes per doorbell', 1.25, eightWritesAtATime, 'wr-8'],
    ['direct-one', '1 one-SGE write per doorbell', 3, oneWriteAtATime, 'wr-1'],
  ].map(([name, work, atMost, side, request]) => ({
    name,
    work: `${work}, direct`,
    unit,
    target: { atMost },
    setup: withPeers(({ device, c }) => ({
      ours: side(connectPair(device, direct)),
      peer: c.side('C ibv_wr_*', request),
    })),
  })),
  {
    name: 'direct-prepared',
    work: '64 prepared writes per doorbell, direct',
    unit,
    target: { atMost: 2.5 },
    setup: withPeers(({ device, c }) => ({
      ours: preparedWrites(connectPair(device, direct)),
      peer: c.side('C mlx5dv_set_*, unchecked', 'stores'),
      others: [c.side('C ibv_wr_*', 'wr')],
    })),
  },
  {
    name: 'direct-mixed',
    work: 'inline SEND, 2-SGE SEND, READ and atomic, 64 per doorbell, direct',
    unit,
    target: { atMost: 1.5 },
    setup: withPeers(({ device, c }) => ({
      ours: mixedRequests(connectPair(device, { direct: true, maxSge: 2, maxInline: INLINE_LENGTH })),
      peer: c.side('C ibv_wr_*', 'mixed'),
    })),
  },
  {
    name: 'direct-poll',
    work: 'polling 64 completions, direct',
    unit: 'ns per CQE',
    target: { atMost: 1 },
    setup: withPeers(({ device, c }) => ({
      ours: polling(connectPair(device, direct)),
      peer: c.side('C ibv_next_poll', 'poll'),
    })),
  },
  {
    name: 'raw-batch',
    work: '64 one-SGE writes per doorbell, through libmlx5',
    unit,
    target: { atMost: 2 },
    setup: withPeers(({ device, c, pyverbs }) => ({
      ours: seriesOfWrites(connectPair(device, { maxInline: 0 })),
      peer: c.side('C mlx5dv_wr_raw_wqe', 'raw'),
      others: [pyverbs('batch')],
    })),
  },
  {
    name: 'raw-single',
    work: 'one write at a time with wqe.write() and postRaw()',
    unit,
    target: { atMost: 1 / 8 },
    setup: withPeers(({ device, pyverbs }) => ({
      ours: singleWrites(connectPair(device, { maxInline: 0 })),
      peer: pyverbs('single'),
    })),
  },
];
