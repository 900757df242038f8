/** libfabric's EFA provider, in its own warnings and in those of programs above it, such as aws-ofi-nccl. */
import { efaStatuses } from '../../causes/efa.js';
import { find, type LogFormat, message, numberOf, type Reading } from '../format.js';

/** How each status begins, in the wordings of libfabric 1.17 to 2.x. */
const WORDS: readonly [vendorError: number, ...words: string[]][] = [
  [1, 'Flushed during'],
  [2, 'Internal queue pair error', 'Internal QP error'],
  [3, 'Unsupported operation type', 'Invalid operation type'],
  [14, 'No valid address handle at remote', 'Invalid address handle on remote'],
  [4, 'Invalid address handle', 'Invalid AH'],
  [
    5,
    'Local memory registration is invalid',
    'Invalid local key',
    'Invalid LKEY',
    'LKEY invalid',
    'LKEY not registered',
  ],
  [6, 'Message too long'],
  [7, 'Remote memory registration is invalid', 'RKEY invalid', 'RKEY not registered', 'Invalid address'],
  [8, 'Connection was reset by remote', 'Receiver connection aborted'],
  [9, 'Bad queue pair', 'Invalid receiver queue pair', 'Bad QP number'],
  [10, 'Destination resource not ready', 'Receiver not ready'],
  [11, 'Remote scatter-gather list', 'Receiver scatter-gather list'],
  [12, 'Unexpected status returned by', 'Unexpected status received from'],
  [13, 'Unresponsive remote', 'Unresponsive receiver'],
  [15, 'Unreachable remote'],
  [18, 'Remote feature mismatch'],
];
const PHRASES = WORDS.flatMap(([, ...words]) => words).join('|');
const ABOUT_EFA = String.raw`EFA addr:|EFA internal error|:efa:\w+:|NET/OFI|prov_errno|fi_cq_readerr`;

function read(text: string, phrase = ''): Reading {
  const squeezed = (words: string): string => words.replace(/\s/g, '').toLowerCase();
  const [vendorError] = WORDS.find(([, ...words]) => words.some((known) => squeezed(known) === squeezed(phrase))) ?? [];
  return {
    isEfa: true,
    status: efaStatuses[vendorError ?? 0]?.status,
    fields: { vendorSyndrome: vendorError },
    origin: {
      host: find(/My\s+host\s+id:\s*(i-\w+)/i, text),
      address: find(/My\s+EFA\s+addr:\s*\S*\[([\da-f:]+)\]/i, text),
      peer: find(/Peer\s+host\s+id:\s*(i-\w+)/i, text) ?? find(/Peer\s+EFA\s+addr:\s*\S*\[([\da-f:]+)\]/i, text),
    },
  };
}

export const format: LogFormat = {
  program: 'libfabric',
  stems: ['EFA addr', 'EFA internal', ' efa cq ', 'prov errno', 'completed with error', 'fi cq readerr'],
  signature: /libfabric|NET\/OFI|prov_errno|fi_cq_/i,
  messages: [
    {
      start: message`^(?=.*(?:${ABOUT_EFA})).*?(?:err(?:no|or)?|message)\b.{0,20}?[:()=] (?<phrase>${PHRASES})`,
      read: ({ phrase }, text) => read(text, phrase),
    },
    {
      // A status that this list does not word is still given by its number, which is the provider's own on EFA.
      start: message`:efa:cq:.*\berr: \d+, message:.*\((?<code>\d{1,2})\) $`,
      read: ({ code }, text) => ({
        ...read(text),
        status: efaStatuses[Number(code)]?.status ?? 'general_err',
        fields: { vendorSyndrome: numberOf(code) },
      }),
    },
  ],
};
