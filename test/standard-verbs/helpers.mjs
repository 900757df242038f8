import { CompletionError, TimeoutError } from 'wqekit';

/** Generous, as the device may be emulated on a busy machine. */
export const PATIENT = { timeout: 20_000 };

export const BOTH_APIS = [
  { extended: true, api: 'ibv_wr calls' },
  { extended: false, api: 'ibv_post_send' },
];

export const bytesOf = (text) => new TextEncoder().encode(text);

export const textIn = (mr, offset, length) => Buffer.from(mr.bytes.subarray(offset, offset + length)).toString();

/** The next completion, failed or not. */
export async function nextCompletion(cq, options = PATIENT) {
  try {
    return await cq.next(options);
  } catch (error) {
    if (error instanceof CompletionError) return error.completion;
    throw error;
  }
}

export async function nextStatus(cq) {
  return (await nextCompletion(cq)).status;
}

/** For what should not come. */
export async function statusWithin(cq, timeout) {
  try {
    return (await nextCompletion(cq, { timeout })).status;
  } catch (error) {
    if (error instanceof TimeoutError) return 'nothing';
    throw error;
  }
}

/** Posts one signalled request and gives its status. */
export function statusOf({ qp, cq, route }, request) {
  qp.post([{ route, ...request, signaled: true }]);
  return nextStatus(cq);
}

/** The name or errno of what `action` throws. */
export function thrownBy(action) {
  try {
    action();
    return 'nothing';
  } catch (error) {
    return error.code ?? error.name;
  }
}
