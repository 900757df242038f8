import { type EventName, eventNames } from '../causes/events.js';
import type { Resource } from './resource.js';

export interface AsyncEvent {
  /** The `IBV_EVENT_` name in lower case. */
  readonly type: EventName | `unknown_${number}`;
  /** The queue pair, completion queue or shared receive queue that the event is about. */
  readonly subject?: Resource;
  /** Set instead of `subject` on the events of a port. */
  readonly port?: number;
}

export function eventType(code: number): AsyncEvent['type'] {
  return eventNames[code] ?? `unknown_${code}`;
}
