// The shape of the posting benchmarks. bench/peers/post.cpp has the same constants and the same loops.
import { openDevice, softwareNic } from 'wqekit';

export const BATCH = 64;
export const BATCHES_PER_ROUND = 4;
export const ROUNDS_PER_SAMPLE = 100;
export const ROUND = BATCH * BATCHES_PER_ROUND;
export const LENGTH = 64;
export const INLINE_LENGTH = 32;
export const BUFFER_BYTES = 1 << 20;
export const NANOSECONDS_PER_MS = 1e6;

/** The device moves only when it is stepped, so none of its work falls inside a timed part. */
export function openSteppedDevice() {
  const device = openDevice();
  softwareNic.setMode('stepped');
  return device;
}

export function connectPair(device, options) {
  return device.loopback({ maxSendWr: ROUND, maxRecvWr: 1, maxSge: 1, bufferSize: BUFFER_BYTES, ...options });
}

export function completeUnexecuted() {
  const ran = softwareNic.step({ discard: true });
  if (ran !== ROUND) throw new Error(`the device ran ${ran} WQEs, not ${ROUND}`);
}

export const offsetOfBatch = (batch) => (batch * BATCH * LENGTH) % BUFFER_BYTES;

function expectLastOfBatch(completion) {
  if (completion?.status === 'success' && completion.id === BATCH - 1) return;
  throw new Error(`expected the batch's last request to complete, not ${JSON.stringify(completion)}`);
}

/** A side whose `post(offset)` fills in and posts 64 WQEs, with ids from 0 and only the last signalled. */
export function postingSide(label, cq, post, rounds = ROUNDS_PER_SAMPLE) {
  function postRound(round) {
    for (let i = 0; i < BATCHES_PER_ROUND; i++) post(offsetOfBatch(round * BATCHES_PER_ROUND + i));
  }
  function sample() {
    let elapsed = 0;
    for (let round = 0; round < rounds; round++) {
      const start = performance.now();
      postRound(round);
      elapsed += performance.now() - start;
      completeUnexecuted();
      for (let i = 0; i < BATCHES_PER_ROUND; i++) expectLastOfBatch(cq.poll());
    }
    return (elapsed * NANOSECONDS_PER_MS) / (ROUND * rounds);
  }
  return { label, sample };
}
