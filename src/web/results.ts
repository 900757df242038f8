import type { DigestItem } from '../dump/digest.js';
import { type FailedEntry, isFailed, type LogEntry } from '../dump/entry.js';
import type { Problem } from '../dump/found.js';
import { describeFold, headline, subject, whereabouts } from '../dump/wording.js';
import type { LoneFinding } from '../run/saved-report.js';
import { button, element, folded } from './dom.js';
import { EntryCard, narrowScreen } from './entry-card.js';
import { failureCard, findingCard, summaryCard } from './failure-card.js';

export type Item = DigestItem | { type: 'finding'; finding: LoneFinding };

const ITEMS_AT_A_TIME = 20;
const MAX_PROBLEMS = 5;

/** The answer's column: problems, then the entries in the digest's order, a few at a time. */
export class Results {
  readonly #root: HTMLElement;
  #cards: EntryCard[] = [];

  constructor(root: HTMLElement) {
    this.#root = root;
    narrowScreen.addEventListener('change', () => {
      for (const card of this.#cards) card.draw();
    });
  }

  show(items: readonly Item[], problems: readonly Problem[], refusal?: string): void {
    this.#cards = [];
    const notices = problems.slice(0, MAX_PROBLEMS).map(({ line, message }) => {
      return element('p', 'notice is-warning', element('strong', '', `Line ${line}`), `: ${message}`);
    });
    if (refusal)
      notices.unshift(element('p', 'notice is-error', element('strong', '', 'Cannot be read'), `: ${refusal}`));
    this.#root.replaceChildren(...notices);
    this.#append(items);
  }

  #append(items: readonly Item[]): void {
    const rest = items.slice(ITEMS_AT_A_TIME);
    this.#root.append(...items.slice(0, ITEMS_AT_A_TIME).flatMap((item) => this.#render(item)));
    if (rest.length === 0) return;
    const more = button(`Show more (${rest.length} left)`, () => {
      const last = more.previousElementSibling;
      more.remove();
      this.#append(rest);
      last?.nextElementSibling?.querySelector<HTMLElement>('summary, button')?.focus();
    });
    this.#root.append(more);
  }

  #render(item: Item): HTMLElement[] {
    if (item.type === 'entry' || item.type === 'repeat') return this.#entry(item.entry);
    if (item.type === 'summary') return [summaryCard(item.summary)];
    if (item.type === 'finding') return [findingCard(item.finding)];
    const [title, meaning] = describeFold(item);
    const lines = (): HTMLElement[] => item.entries.map((entry) => folded([brief(entry)], () => this.#entry(entry)));
    return [folded([element('strong', '', title)], () => [element('p', '', meaning), ...lines()])];
  }

  #entry(entry: LogEntry): HTMLElement[] {
    const map = (): HTMLElement[] => {
      if (!('hex' in entry)) return [];
      const card = new EntryCard(entry);
      this.#cards.push(card);
      return [card.root];
    };
    if (!isFailed(entry)) return map();
    const card = failureCard(entry);
    // The explanation already says all that matters in a CQE, so its bytes wait until they are asked for.
    if ('hex' in entry) card.append(folded(['The bytes of this CQE'], map));
    card.ariaLabel = headline(entry);
    return [card];
  }
}

function brief(entry: FailedEntry): HTMLElement {
  return element('span', 'meta', [...whereabouts(entry), ...subject(entry)].join(' · '));
}
