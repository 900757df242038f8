/** MVAPICH, which gives a fatal event by its number. */
import { eventNames } from '../../causes/events.js';
import { decimal, type LogFormat, message } from '../format.js';

export const format: LogFormat = {
  program: 'MVAPICH',
  stems: ['Got FATAL event'],
  messages: [
    {
      start: message`Got FATAL event ${decimal('type')}`,
      read: ({ type }) => ({ notice: { kind: 'event', event: eventNames[Number(type)] ?? 'qp_fatal' } }),
    },
  ],
};
