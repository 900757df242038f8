// The module's exports. src/sandbox/exports.ts gives their TypeScript types.
export * from './append.generated';
export { checkCqe } from './check/cqe';
// `inspectWqe` is exported so that a test can hold `checkWqe` to it.
export { checkWqe, inspectWqe } from './check/index';
export { checkReceive } from './check/receive';
export { advanceQueue, checkDoorbell } from './check/sequence';
export { applyKeyChange } from './check/umr';
export { beginDraft, draftAddress, draftSize } from './draft';
export {
  appendEth,
  appendInline,
  appendZeros,
  draftOnePointer,
  finishWqe,
  signReceive,
  signWqe,
  writeField,
} from './encode';
export { appendBind, appendIndirectKey, appendUnbind } from './encode-umr';
export { findKeySlot } from './keys';
export * from './queue/index';
export { reportAddress } from './report';
export { walkWqe } from './walk';

/** Memory from here up is TypeScript's to hand out. */
export function staticEnd(): usize {
  return __heap_base;
}
