import { createRequire } from 'node:module';
import { wholeSandbox } from '../../sandbox/addon/writer.js';
import { nativeFile } from '../../setup/artifacts.js';
import type { AddonCalls, Hooks } from './calls.js';
import { explainPinning, QueueFullError, VerbsError } from './errors.js';

const readableListeners = new Map<number, () => void>();
let loaded: AddonCalls | undefined;

function makeError(kind: 'verb' | 'usage' | 'full', text: string, verb: string, errno: number): Error {
  if (kind === 'verb') return new VerbsError(verb, errno, explainPinning(verb, errno) ?? text);
  return kind === 'full' ? new QueueFullError(text) : new RangeError(text);
}

function load(): AddonCalls {
  const module = createRequire(import.meta.url)(nativeFile('addon')) as { instantiate(hooks: Hooks): AddonCalls };
  const calls = module.instantiate({
    makeError,
    onReadable: (handle) => readableListeners.get(handle)?.(),
    sandboxBytes: wholeSandbox,
  });
  // V8 keeps so many properties in a hash table. From a prototype it loads them as constants.
  return Object.create(calls);
}

/** The native calls, loaded on first use. `More` types calls that are declared elsewhere. */
export function addon<More = unknown>(): AddonCalls & More {
  loaded ??= load();
  return loaded as AddonCalls & More;
}

/** Sets who hears that the descriptor of a watched resource can be read. A listener keeps its resource alive. */
export function setReadableListener(handle: number, listener: (() => void) | undefined): void {
  if (listener) readableListeners.set(handle, listener);
  else readableListeners.delete(handle);
}
