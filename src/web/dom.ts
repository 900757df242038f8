type Child = Node | string | undefined | false;

/** An element whose string children are text nodes. The page never parses markup, so pasted text stays text. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  className: string,
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter((child) => child !== undefined && child !== false));
  return made;
}

export function button(label: string, onClick: () => void, className = ''): HTMLButtonElement {
  const made = element('button', className, label);
  made.type = 'button';
  made.addEventListener('click', onClick);
  return made;
}

export function byId<Type extends HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type;
}

/** Text in which backquotes mark code. */
export function withCode(text: string): Child[] {
  return text.split('`').map((part, index) => (index % 2 === 0 ? part : element('code', '', part)));
}

/** A folded card whose content is built when it is first opened. */
export function folded(summary: Child[], content: () => Child[]): HTMLElement {
  const details = element('details', 'card', element('summary', '', ...summary));
  details.addEventListener('toggle', () => details.append(element('div', '', ...content())), { once: true });
  return details;
}

const CONFIRMATION_MS = 1500;

export function copyButton(label: string, text: () => string): HTMLButtonElement {
  const made = button(label, async () => {
    made.textContent = (await copy(text())) ? 'Copied' : 'Not allowed';
    setTimeout(() => {
      made.textContent = label;
    }, CONFIRMATION_MS);
  });
  made.ariaLive = 'polite';
  return made;
}

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    // The clipboard interface is missing when the page is served over plain HTTP.
    const supply = (event: ClipboardEvent): void => {
      event.clipboardData?.setData('text/plain', text);
      event.preventDefault();
    };
    document.addEventListener('copy', supply);
    const isCopied = document.execCommand('copy');
    document.removeEventListener('copy', supply);
    return isCopied;
  }
}
