// writes.mjs COUNT [RETRIES]: posts that many writes one at a time, and prints each one's status and milliseconds as JSON.
import { openDevice } from 'wqekit';

const pair = openDevice().loopback({ ackTimeout: 12, retryCount: Number(process.argv[3] ?? 1) });
const { qp, cq, mr, remote } = pair.client;
const outcomes = [];
while (outcomes.length < Number(process.argv[2])) {
  const start = performance.now();
  qp.post([{ op: 'write', data: [mr], remote, signaled: true }]);
  const { status } = await cq.next({ timeout: 30_000 }).catch((error) => error.completion ?? Promise.reject(error));
  outcomes.push({ status, milliseconds: performance.now() - start });
  if (status !== 'success') pair.reset();
}
console.log(JSON.stringify(outcomes));
