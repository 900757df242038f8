import { type DigestItem, type FailedEntry, isFailed } from '../dump/digest.js';
import { placeOf } from '../dump/found.js';
import type { DumpEntry, Problem } from '../dump/index.js';
import { describeFlushes, FLUSHES_MEANING, headline, subject, whereabouts } from '../dump/wording.js';
import { button, element, folded } from './dom.js';
import { EntryCard, narrowScreen } from './entry-card.js';
import { failureCard } from './failure-card.js';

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

  show(items: readonly DigestItem[], problems: readonly Problem[], refusal?: string): void {
    this.#cards = [];
    const notices = problems.slice(0, MAX_PROBLEMS).map(({ line, message }) => {
      return element('p', 'notice is-warning', element('strong', '', `Line ${line}`), `: ${message}`);
    });
    if (refusal)
      notices.unshift(element('p', 'notice is-error', element('strong', '', 'Cannot be read'), `: ${refusal}`));
    this.#root.replaceChildren(...notices);
    this.#append(items);
  }

  #append(items: readonly DigestItem[]): void {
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

  #render(item: DigestItem): HTMLElement[] {
    if (item.type === 'entry') return this.#entry(item.entry);
    if (item.type === 'repeat') {
      const title = element('strong', 'folded-title', `The error of ${placeOf(item.first.origin)} again`);
      return [folded([title, brief(item.entry)], () => this.#entry(item.entry))];
    }
    const lines = (): HTMLElement[] => item.entries.map((entry) => folded([brief(entry)], () => this.#entry(entry)));
    return [
      folded([element('strong', '', describeFlushes(item))], () => [element('p', '', FLUSHES_MEANING), ...lines()]),
    ];
  }

  #entry(entry: DumpEntry): HTMLElement[] {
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
