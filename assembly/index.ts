// The module's exports. The build derives their TypeScript types.

export * from './append.generated';
export { checkCqe } from './check/cqe';
// `inspectWqe` is exported so that a test can hold `checkWqe` to it.
export { checkWqe, inspectWqe } from './check/index';
export { checkReceive } from './check/receive';
export { checkDoorbell } from './check/sequence';
export { advanceQueue, applyKeyChange } from './check/state';
export { beginDraft, draftAddress, draftSize } from './encode/draft';
export {
  appendEth,
  appendInline,
  appendZeros,
  finishWqe,
  putPointer,
  signReceive,
  signWqe,
  writeField,
} from './encode/segments';
export { appendBind, appendIndirectKey, appendUnbind } from './encode/umr';
export { draftOnePointer, fastDraftAddress } from './fast/build';
export { fastPathHits } from './fast/plain';
export { revalidatePrepared } from './fast/prepared';
export { findKeySlot } from './keys';
export { encodeBatch, encodeSlowly } from './queue/batch';
export {
  dropCompletions,
  pollCompletions,
  polledByteCount,
  polledImmediate,
} from './queue/completions';
export { attachQueue, detachQueue } from './queue/directory';
export { encodePrepared, readPrepared } from './queue/prepared';
export { postReceive, setReceiveBuffer } from './queue/receive';
export { frameRecords, refusedRequest } from './queue/state';
export { reportAddress } from './report';
export { addAnchor, anchorFilterBytes, findAnchor, hashAnchor } from './skim/anchors';
export { countLineFeeds, findRun } from './skim/characters';
export { walkWqe } from './walk/send';

/** Memory from here up is TypeScript's to hand out. */
export function staticEnd(): usize {
  return __heap_base;
}
