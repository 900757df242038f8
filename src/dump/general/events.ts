/** Finds an asynchronous event in any program's line. */
import { type EventName, eventNames, events } from '../../causes/events.js';
import { find, numberOf, type Reading } from '../format.js';
import { placesIn, qpnIn } from './details.js';
import { ABOUT_RDMA, anyOf, isProse, keyOf } from './prose.js';

/** Where the kernel's `ib_event_msg` differs from `ibv_event_type_str`. */
const KERNEL_WORDS: Partial<Record<EventName, string>> = {
  qp_fatal: 'QP fatal error',
  qp_req_err: 'QP request error',
  qp_access_err: 'QP access error',
  path_mig: 'path migration successful',
  path_mig_err: 'path migration error',
  device_fatal: 'device fatal error',
  srq_err: 'SRQ error',
  client_reregister: 'client reregister',
  gid_change: 'GID changed',
};

const PHRASES = eventNames.flatMap((event) =>
  [events[event].words, KERNEL_WORDS[event] ?? [], `IBV_EVENT_${event}`, `IB_EVENT_${event}`]
    .flat()
    .map((phrase) => ({ phrase, event })),
);
const BY_KEY = new Map(PHRASES.map(({ phrase, event }) => [keyOf(phrase), event]));
const PHRASE = anyOf(PHRASES.map(({ phrase }) => phrase));

export const EVENT_STEMS: readonly string[] = [
  ...PHRASES.flatMap(({ phrase }) => (/^IBV?_/.test(phrase) ? [] : phrase)),
  ...['IBV EVENT', 'IB EVENT', 'async event', 'asynchronous event'],
];

/** Phrases such as "port error" need the line to say that it is about an event. These do not. */
const UNIQUE = /^IBV?_|work\s*queue|catastrophic|WQE|SRQ/i;
const INTRODUCED = /\basync\w*[\s_-]*(?:\w+\s+)?event\W*(?:\w+\W+)?$|(?<![\w/])mlx5_\d+(?::\d)?:?\s+$/i;
const EVENT_NUMBER = /\basync\w*[\s_-]*event(?:[\s_]*type)?[\s:=(]{1,4}(\d{1,2})\b/i;

function eventIn(text: string): EventName | undefined {
  const match = PHRASE.exec(text) ?? EVENT_NUMBER.exec(text);
  if (!match || isProse(text, match)) return undefined;
  const around = text.replace(match[0], ' ');
  if (match[1]) return ABOUT_RDMA.test(around) && !/nvme/i.test(text) ? eventNames[Number(match[1])] : undefined;
  const isEvent =
    UNIQUE.test(match[0]) ||
    INTRODUCED.test(text.slice(0, match.index)) ||
    (/event(?![a-z])/i.test(around) && ABOUT_RDMA.test(text));
  return isEvent ? BY_KEY.get(keyOf(match[0])) : undefined;
}

export function readEvent(text: string): Reading | undefined {
  const event = eventIn(text);
  const port = event && numberOf(find(/(?:\bport(?:_num)?[\s:=]+|\bmlx5_\w+:)(\d{1,2})\b/i, text));
  return event && { notice: { kind: 'event', event, qpn: qpnIn(text), port }, origin: placesIn(text) };
}
