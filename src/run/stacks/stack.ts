import { basename } from 'node:path';
import { hex } from '../../base/hex.js';
import type { Frame } from './symbolizer.js';

/** Where one thread was when it posted a WQE or made a call. */
export interface Stack {
  readonly thread: { readonly id: number; readonly name: string };
  /** From the innermost. */
  readonly frames: readonly Frame[];
  /** The same for the same calls, on any thread and in any process. */
  readonly signature: string;
}

export function describeFrame({ function: name, file, line, module, offset }: Frame): string {
  const place = file === undefined ? `${basename(module)}+${hex(offset)}` : `${file}:${line}`;
  return name === undefined ? place : `${name} (${place})`;
}

export function describeStack(title: string, { thread, frames }: Stack): string {
  const lines = frames.map((frame) => `    at ${describeFrame(frame)}`);
  return [`  ${title} thread ${thread.id} (${thread.name}):`, ...lines].join('\n');
}
