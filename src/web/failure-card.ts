import { type Cause, describeCertainty, UNKNOWN_CAUSE } from '../causes/explanation.js';
import { type FailedEntry, isFlush, isRoutine } from '../dump/entry.js';
import type { Summary } from '../dump/summary.js';
import { capitalised, codesOf, guiltyBytes, hasOpaqueCodes, headline, subject, whereabouts } from '../dump/wording.js';
import type { LoneFinding } from '../run/saved-report.js';
import { element, withCode } from './dom.js';

type Content = Node | string;

function causeItem(cause: Cause): HTMLElement {
  const isSure = cause.certainty === 'confirmed' && cause.match === 'exact';
  return element(
    'p',
    '',
    `${capitalised(cause.text)}. `,
    element('span', isSure ? 'badge is-good' : 'badge is-warning', describeCertainty(cause)),
    // Not a link: following one would tell a server what was being looked at.
    element('span', 'cause-source', cause.source),
  );
}

/** What a failure means, where to look, and what to check. */
export function failureCard(entry: FailedEntry): HTMLElement {
  const { meaning, lookAt, causes, checks, verbsStatus } = entry.explanation;
  const paragraphs = (texts: readonly string[]): HTMLElement[] =>
    texts.map((text) => element('p', '', capitalised(text)));
  const { request, notes = [] } = entry.origin;
  const rows: [string, Content[]][] = [
    ['Look at', paragraphs([lookAt])],
    ['Guilty bytes', paragraphs(guiltyBytes(entry))],
    [causes.some(({ match }) => match === 'exact') ? 'Known cause' : 'Possible cause', causes.map(causeItem)],
    ['Cause', causes.length > 0 || !hasOpaqueCodes(entry) ? [] : paragraphs([UNKNOWN_CAUSE])],
    [
      'Check next',
      checks.length > 0 ? [element('ol', '', ...checks.map((check) => element('li', '', ...withCode(check))))] : [],
    ],
    ['Request', request ? [element('code', '', request)] : []],
    ['Note', paragraphs(notes)],
  ];
  const terms = rows
    .filter(([, content]) => content.length > 0)
    .flatMap(([label, content]) => [element('dt', '', label), element('dd', '', ...content)]);
  const chips = [...subject(entry), verbsStatus, ...codesOf(entry)].filter(Boolean);
  return element(
    'article',
    isFlush(entry) || isRoutine(entry) ? 'card failure is-flush' : 'card failure',
    element(
      'div',
      'verdict',
      element('p', 'meta', whereabouts(entry).join(' · ')),
      element('h2', '', headline(entry)),
      element('p', '', meaning),
    ),
    element('ul', 'chips', ...chips.map((chip) => element('li', '', chip))),
    element('dl', '', ...terms),
  );
}

export function summaryCard({ title, lines }: Summary): HTMLElement {
  const terms = lines.flatMap(([label, text]) => [element('dt', '', label), element('dd', '', element('p', '', text))]);
  return element(
    'article',
    'card failure is-flush',
    element('div', 'verdict', element('h2', '', title)),
    element('dl', '', ...terms),
  );
}

/** A finding of a run, with the stack that posted the WQE. */
export function findingCard({ rule, severity, message, frames = [] }: LoneFinding): HTMLElement {
  const stack = element('ol', '', ...frames.map((frame) => element('li', '', element('code', '', frame))));
  return element(
    'article',
    severity === 'error' ? 'card failure' : 'card failure is-flush',
    element('div', 'verdict', element('h2', '', `${capitalised(severity)} ${rule}`), element('p', '', message)),
    ...(frames.length > 0 ? [element('dl', '', element('dt', '', 'Posted from'), element('dd', '', stack))] : []),
  );
}
