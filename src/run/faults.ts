/** Faults to inject, as `--fault` spells them: `fail:at=5,status=rem_access_err`. */

import { InputError } from '../base/errors.js';
import { statuses } from '../format/statuses.js';
import { blaming } from '../input/json.js';

// In the order of Injector::Action in native/nic/tap/injector.h.
const ACTIONS = ['fail', 'delay', 'cut'] as const;
type Action = (typeof ACTIONS)[number];

const SELECTORS = ['at', 'every', 'chance'] as const;
const AMOUNT_KEYS = { fail: 'status', delay: 'ms', cut: 'ms' } as const;
const MAX_FAULTS = 32;
const MAX_MILLISECONDS = 3_600_000;
const NANOSECONDS_PER_MILLISECOND = 1e6;
const CERTAIN = 2 ** 32;

/** The failures that a CQE can report, by their names in `ibv_wc_status`. */
export const FAULT_STATUSES: ReadonlyMap<string, number> = new Map(
  statuses.flatMap(({ name, code, syndrome }) => (syndrome ? [[name, code]] : [])),
);

export interface Fault {
  /** As the user wrote it. */
  readonly text: string;
  readonly action: Action;
  /** It picks WQE number `first` of each process, and then one in each `period` if that is not 0. */
  readonly first: number;
  readonly period: number;
  readonly chance: number;
  /** An `ibv_wc_status`, or nanoseconds. A cut of no time is for good. */
  readonly amount: number;
}

function statusName(text: string): string {
  return text.toLowerCase().replace(/^ibv_wc_/, '');
}

function splitSettings(list: string, allowed: readonly string[]): Map<string, string> {
  const settings = new Map<string, string>();
  for (const setting of list === '' ? [] : list.split(',')) {
    const [, key = '', value = ''] = /^\s*(\w+)\s*=\s*(.*?)\s*$/.exec(setting) ?? [];
    if (!allowed.includes(key)) throw new RangeError(`"${setting}" is not one of ${allowed.join('=, ')}=`);
    if (settings.has(key)) throw new RangeError(`${key} is given twice`);
    settings.set(key, value);
  }
  return settings;
}

function count(key: string, text: string | undefined): number | undefined {
  if (text === undefined) return undefined;
  if (/^\d+$/.test(text) && Number.isSafeInteger(Number(text)) && Number(text) > 0) return Number(text);
  throw new RangeError(`${key} must be a whole number from 1 up`);
}

function positive(key: string, text: string, max: number): number {
  if (/^\d*\.?\d+(e-?\d+)?$/.test(text) && Number(text) > 0 && Number(text) <= max) return Number(text);
  throw new RangeError(`${key} must be above 0 and at most ${max}`);
}

function amountOf(action: Action, text: string | undefined): number {
  if (action === 'fail') {
    const status = FAULT_STATUSES.get(statusName(text ?? ''));
    if (status !== undefined) return status;
    throw new RangeError(`status must be one of ${[...FAULT_STATUSES.keys()].join(', ')}`);
  }
  if (text !== undefined) return Math.ceil(positive('ms', text, MAX_MILLISECONDS) * NANOSECONDS_PER_MILLISECOND);
  if (action === 'delay') throw new RangeError('say how long with ms=');
  return 0;
}

function parseFault(text: string): Fault {
  const [, name = '', list = ''] = /^\s*([^:]*?)\s*(?::(.*))?$/s.exec(text.toLowerCase()) ?? [];
  const action = ACTIONS.find((known) => known === name);
  if (!action) throw new RangeError(`it must start with one of ${ACTIONS.join(', ')}`);
  const settings = splitSettings(list, [...SELECTORS, AMOUNT_KEYS[action]]);
  if (!SELECTORS.some((key) => settings.has(key))) throw new RangeError('say which WQEs with at=, every= or chance=');
  const every = count('every', settings.get('every'));
  return {
    text,
    action,
    first: count('at', settings.get('at')) ?? every ?? 1,
    period: every ?? (settings.has('chance') ? 1 : 0),
    chance: positive('chance', settings.get('chance') ?? '1', 1),
    amount: amountOf(action, settings.get(AMOUNT_KEYS[action])),
  };
}

export function parseFaults(texts: readonly string[]): Fault[] {
  if (texts.length > MAX_FAULTS) throw new InputError(`--fault can be given at most ${MAX_FAULTS} times`);
  return texts.map((text) => blaming(`--fault ${text}`, () => parseFault(text)));
}

/** The NIC's `faults` setting. */
export function faultsSetting(faults: readonly Fault[], seed: number): string {
  const fields = ({ action, first, period, chance, amount }: Fault): number[] => {
    return [ACTIONS.indexOf(action), first, period, Math.ceil(chance * CERTAIN), seed, amount];
  };
  return faults.map((fault) => `${fields(fault).join(' ')};`).join('');
}
