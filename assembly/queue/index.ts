// Batches, rings and completions. src/sandbox/queue-exports.ts gives these their TypeScript types.
export { encodeBatch } from './batch';
export { describeCompletion, dropCompletions, pollCompletions, polledByteCount, polledImmediate } from './completions';
export { attachQueue, detachQueue } from './directory';
export { encodePrepared, readPrepared, revalidatePrepared } from './prepared';
export { postReceive, setReceiveBuffer } from './receive';
export { frameRecords, refusedRequest } from './sink';
