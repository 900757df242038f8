import { isFailed, type LogEntry } from '../dump/entry.js';
import { counted, describeFold, headline, subject, whereabouts } from '../dump/wording.js';
import { headline as bytesHeadline } from '../wqe/render.js';
import { button, element, folded } from './dom.js';
import { type Edits, EntryCard, narrowScreen } from './entry-card.js';
import { failureCard, findingCard, summaryCard } from './failure-card.js';
import type { Alike, Item, Listing } from './listing.js';

const ITEMS_AT_A_TIME = 20;
const MAX_PROBLEMS = 5;

/** The answer for one text or file. */
export interface Answer extends Listing {
  readonly name: string | undefined;
  readonly edits: Edits;
}

/** The answer's column: for each input, its problems and then its items, a few at a time. */
export class Results {
  readonly #root: HTMLElement;
  #cards: EntryCard[] = [];

  constructor(root: HTMLElement) {
    this.#root = root;
    narrowScreen.addEventListener('change', () => {
      for (const card of this.#cards) card.draw();
    });
  }

  show(answers: readonly Answer[]): void {
    this.#cards = [];
    this.#root.replaceChildren(
      ...answers.flatMap((answer) => [
        ...(answers.length > 1 ? [element('h2', 'file-name', describeAnswer(answer))] : []),
        ...notices(answer),
        ...paged(answer.items, (item) => this.#render(item, answer.edits)),
      ]),
    );
  }

  #render(item: Item, edits: Edits): HTMLElement {
    if (item.type === 'entry' || item.type === 'repeat') return this.#entry(item.entry, edits);
    if (item.type === 'summary') return summaryCard(item.summary);
    if (item.type === 'finding') return findingCard(item.finding);
    const line = (entry: LogEntry): HTMLElement => folded([brief(entry)], () => [this.#entry(entry, edits)]);
    if (item.type === 'alike') {
      const lines = (): HTMLElement[] =>
        paged(item.items, (each) => (each.type === 'entry' ? line(each.entry) : findingCard(each.finding)));
      return folded([element('strong', '', describeAlike(item))], lines);
    }
    const [title, meaning] = describeFold(item);
    return folded([element('strong', '', title)], () => [element('p', '', meaning), ...paged(item.entries, line)]);
  }

  #entry(entry: LogEntry, edits: Edits): HTMLElement {
    const map = (): HTMLElement => {
      if (!('hex' in entry)) return brief(entry);
      const card = new EntryCard(entry, edits);
      this.#cards.push(card);
      return card.root;
    };
    if (!isFailed(entry)) return map();
    const card = failureCard(entry);
    // The explanation already says all that matters in a CQE, so its bytes wait until they are asked for.
    if ('hex' in entry) card.append(folded(['The bytes of this CQE'], () => [map()]));
    card.ariaLabel = headline(entry);
    return card;
  }
}

export function describeAnswer({ name, tally }: Answer): string {
  return `${name === undefined ? '' : `${name}: `}${tally || 'No mlx5 WQE, CQE or error report found'}`;
}

function notices({ problems, refusal }: Listing): HTMLElement[] {
  const notice = (severity: string, title: string, text: string): HTMLElement =>
    element('p', `notice is-${severity}`, element('strong', '', title), `: ${text}`);
  return [
    ...(refusal ? [notice('error', 'Cannot be read', refusal)] : []),
    ...problems.slice(0, MAX_PROBLEMS).map(({ line, message }) => notice('warning', `Line ${line}`, message)),
  ];
}

/** The first few, and a button that brings the next. */
function paged<Each>(items: readonly Each[], render: (item: Each) => HTMLElement): HTMLElement[] {
  const [shown, rest] = [items.slice(0, ITEMS_AT_A_TIME).map(render), items.slice(ITEMS_AT_A_TIME)];
  if (rest.length === 0) return shown;
  const more = button(`Show more (${rest.length} left)`, () => {
    const next = paged(rest, render);
    more.replaceWith(...next);
    next[0]?.querySelector<HTMLElement>('summary, button')?.focus();
  });
  return [...shown, more];
}

function describeAlike({ count, rules, items }: Alike): string {
  const listed = count > items.length ? ` (the first ${items.length} are listed)` : '';
  return rules
    ? `${count} more with ${rules}${listed}`
    : `${counted(count, 'other entry', 'other entries')} with no finding${listed}`;
}

function brief(entry: LogEntry): HTMLElement {
  const what = isFailed(entry) ? subject(entry) : 'hex' in entry ? [bytesHeadline(entry)] : [];
  return element('span', 'meta', [...whereabouts(entry), ...what].join(' · '));
}
