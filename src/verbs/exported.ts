// What one context hands another so that they can share objects. All of it survives postMessage().

import { integer } from '../base/values.js';
import type { RegionAccess } from './memory/access.js';
import type { Shareable } from './native/calls.js';
import type { VerbsError } from './native/errors.js';
import { explaining } from './native/errors.js';
import { Resource } from './resource.js';

export interface ExportedDevice {
  readonly name: string;
  /** The context's command descriptor. The importer works on a duplicate of it. */
  readonly descriptor: number;
}

export interface ExportedObject {
  /** The kernel's handle, which means something only to contexts that share the exporter's descriptor. */
  readonly handle: number;
}

/** The kernel does not tell an importer a region's address or rights, so they travel with the handle. */
export interface ExportedRegion extends ExportedObject {
  readonly address: bigint;
  readonly access: readonly RegionAccess[];
  /** The region's host memory, which the importer then shares. */
  readonly bytes?: Uint8Array;
}

/** An object that another context can import. */
export abstract class SharedResource extends Resource {
  /** Closing an imported object only unimports it: the original lives on. */
  readonly imported: boolean;
  /** @internal */
  readonly kernelHandle: number;

  /** @internal */
  constructor(kind: string, created: Shareable, relative: Resource, imported: boolean) {
    super(kind, created.handle, relative);
    this.kernelHandle = created.kernelHandle;
    this.imported = imported;
  }

  export(): ExportedObject {
    if (this.closed) throw this.closedError();
    return { handle: this.kernelHandle };
  }
}

export const CANNOT_IMPORT = 'not supported: this provider cannot import (in rdma-core, only mlx5 can)';

/** Imports the object of this `kind` by `call`, and says what a refusal means. */
export function importing<Imported>(kind: string, handle: number, call: (handle: number) => Imported): Imported {
  const explain = ({ code }: VerbsError): string | undefined => {
    if (code === 'EOPNOTSUPP') return CANNOT_IMPORT;
    if (code !== 'ENOENT' && code !== 'EINVAL') return undefined;
    return `handle ${handle} is stale: it names no ${kind}. The original was closed, or this device was not imported from its exporter`;
  };
  return explaining(() => call(integer('handle', handle)), explain);
}
