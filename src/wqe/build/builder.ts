import { compareSwap, fetchAdd, maskedCompareSwap, maskedFetchAdd } from './atomics.js';
import { bindWindow, keyInterleaved, keyList, localInvalidate } from './keys.js';
import { dump, enable, memcpy, nop, opaque, setPsv, tagMatching, waitCq, waitValue } from './local.js';
import { multiPacket, read, send, tso, write } from './messages.js';
import { receive } from './receive.js';

/** The typed builder. It derives ds, padding and byte order, and throws for a value that does not fit its field. */
export const wqe = Object.freeze({
  send,
  write,
  read,
  compareSwap,
  fetchAdd,
  maskedCompareSwap,
  maskedFetchAdd,
  tso,
  multiPacket,
  localInvalidate,
  bindWindow,
  keyList,
  keyInterleaved,
  memcpy,
  dump,
  waitCq,
  waitValue,
  enable,
  setPsv,
  tagMatching,
  nop,
  opaque,
  receive,
});
