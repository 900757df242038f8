import picocolors from 'picocolors';

export type Style = 'error' | 'warning' | 'heading' | 'quiet';
/** With no style, the text comes back as it is. */
export type Paint = (style: Style | undefined, text: string) => string;

const { red, yellow, bold, dim } = picocolors.createColors(true);
const STYLES: Readonly<Record<Style, (text: string) => string>> = {
  error: red,
  warning: yellow,
  heading: bold,
  quiet: dim,
};

export function painter(color: boolean | undefined): Paint {
  return (style, text) => (color && style && text.trim() ? STYLES[style](text) : text);
}
