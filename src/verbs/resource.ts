/// <reference lib="esnext.disposable" preserve="true" />
import { constants } from 'node:os';
import { addon } from './native/addon.js';
import type { Created, Handle } from './native/calls.js';
import { VerbsError } from './native/errors.js';

/** Something in the sandbox's memory. It must not refer to a Resource, or its device could never be collected. */
interface Releasable {
  release(): void;
}

/** A device and everything made from it. They keep each other alive, and are collected together. */
interface Family {
  readonly members: Map<Handle, Resource>;
  readonly holdings: Set<Releasable>;
}

const CLOSED: Handle = 0;

const abandonedDevices = new FinalizationRegistry<{ handle: Handle; holdings: Set<Releasable> }>(
  ({ handle, holdings }) => {
    addon().close(handle);
    for (const holding of holdings) holding.release();
  },
);

/** A verbs object. Closing one first closes whatever was made from it. */
export abstract class Resource implements Disposable {
  #handle: Handle;
  readonly #kind: string;
  readonly #family: Family;
  readonly #holdings: Releasable[] = [];

  /** @internal `relative` is any resource of the same device; a device has none. */
  constructor(kind: string, handle: Handle, relative?: Resource) {
    this.#kind = kind;
    this.#handle = handle;
    this.#family = relative ? relative.#family : { members: new Map(), holdings: new Set() };
    this.#family.members.set(handle, this);
    if (!relative) abandonedDevices.register(this, { handle, holdings: this.#family.holdings }, this);
  }

  get closed(): boolean {
    return this.#handle === CLOSED;
  }

  /** @internal */
  get handle(): Handle {
    if (this.#handle === CLOSED) throw this.closedError();
    return this.#handle;
  }

  /** Does nothing the second time. If the device refuses, this throws and the object stays open. */
  close(): void {
    if (this.closed) return;
    const { closed, verb, errno = 0 } = addon().close(this.#handle);
    for (const handle of closed) {
      const member = this.#family.members.get(handle);
      if (member) member.#markClosed();
    }
    if (verb === undefined) return;
    const why = errno === constants.errno.EBUSY ? ': a bound window or an importing context still uses it' : '';
    throw new VerbsError(verb, errno, `the ${this.#kind} stays open${why}`);
  }

  [Symbol.dispose](): void {
    this.close();
  }

  /** @internal Runs once the native object is gone, whoever closed it. */
  protected onClosed(_formerHandle: Handle): void {}

  /** @internal */
  protected closedError(): Error {
    return new TypeError(`the ${this.#kind} is closed`);
  }

  /** @internal Releases `holding` after the native object is gone. */
  protected hold<T extends Releasable>(holding: T): T {
    this.#holdings.push(holding);
    this.#family.holdings.add(holding);
    return holding;
  }

  /** @internal Checks that a caller's `value` is an open object of this class, on the same device. */
  requireRelative<Kind extends Resource>(
    name: string,
    value: unknown,
    kind: abstract new (...args: never[]) => Kind,
  ): Kind {
    handleOf(name, value);
    if (!(value instanceof kind)) throw new RangeError(`${name} cannot be a ${(value as Resource).#kind}`);
    if (value.#family === this.#family) return value;
    throw new RangeError(`the ${value.#kind} belongs to another device`);
  }

  /** @internal Closes a native object whose JavaScript object, if it has one, could not be finished. */
  discard(handle: Handle): void {
    const member = this.#family.members.get(handle);
    if (member) member.close();
    else addon().close(handle);
  }

  /** @internal The open resource of the same device that has this handle. */
  protected relative(handle: Handle): Resource | undefined {
    return this.#family.members.get(handle);
  }

  /** @internal For a device that is in use where the garbage collector cannot see. */
  protected keepOpenUntilClosed(): void {
    abandonedDevices.unregister(this);
  }

  #markClosed(): void {
    const handle = this.#handle;
    this.#handle = CLOSED;
    this.#family.members.delete(handle);
    abandonedDevices.unregister(this);
    this.onClosed(handle);
    for (const holding of this.#holdings) {
      this.#family.holdings.delete(holding);
      holding.release();
    }
  }
}

/** The handle of a resource that a caller passed. The addon checks its kind and its device. */
export function handleOf(name: string, resource: unknown): Handle {
  if (resource instanceof Resource) return resource.handle;
  throw new TypeError(`${name} is missing, or is not a verbs object`);
}

export function optionalHandleOf(name: string, resource: unknown): Handle | undefined {
  return resource === undefined ? undefined : handleOf(name, resource);
}

/** Has `wrap` make the object for what the addon has created. If that throws, as in a full sandbox, it is closed. */
export function adopting<Native extends Created, Wrapped>(
  relative: Resource,
  created: Native,
  wrap: (created: Native) => Wrapped,
): Wrapped {
  try {
    return wrap(created);
  } catch (error) {
    relative.discard(created.handle);
    throw error;
  }
}

/** Runs `build`, and closes what it lists in `made` if it throws. */
export function closingOnFailure<T>(build: (made: { close(): void }[]) => T): T {
  const made: { close(): void }[] = [];
  try {
    return build(made);
  } catch (error) {
    for (const resource of made.reverse()) resource.close();
    throw error;
  }
}
