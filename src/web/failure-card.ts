import { type Cause, describeCertainty, describeCodes, FLUSH_SYNDROME, UNKNOWN_CAUSE } from '../causes/causes.js';
import type { FailedEntry } from '../dump/digest.js';
import { capitalised, guiltyBytes, headline, subject, whereabouts } from '../dump/wording.js';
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

/** What a failed completion means, where to look, and what to check. */
export function failureCard(entry: FailedEntry): HTMLElement {
  const { meaning, lookAt, causes, checks, verbsStatus } = entry.explanation;
  const paragraphs = (texts: readonly string[]): HTMLElement[] =>
    texts.map((text) => element('p', '', capitalised(text)));
  const { request, notes = [] } = entry.origin;
  const rows: [string, Content[]][] = [
    ['Look at', paragraphs([lookAt])],
    ['Guilty bytes', paragraphs(guiltyBytes(entry))],
    [causes.some(({ match }) => match === 'exact') ? 'Known cause' : 'Possible cause', causes.map(causeItem)],
    ['Cause', causes.length > 0 ? [] : paragraphs([UNKNOWN_CAUSE])],
    ['Check next', [element('ol', '', ...checks.map((check) => element('li', '', ...withCode(check))))]],
    ['Request', request ? [element('code', '', request)] : []],
    ['Note', paragraphs(notes)],
  ];
  const terms = rows
    .filter(([, content]) => content.length > 0)
    .flatMap(([label, content]) => [element('dt', '', label), element('dd', '', ...content)]);
  const chips = [...subject(entry), verbsStatus, ...describeCodes(entry).split(', ')];
  return element(
    'article',
    entry.syndrome === FLUSH_SYNDROME ? 'card failure is-flush' : 'card failure',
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
