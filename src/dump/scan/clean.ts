// biome-ignore-all lint/suspicious/noControlCharactersInRegex: removing control characters is this file's job

const TERMINAL_CODE = /\x1b(?:\[[0-9;:?]*[@-~]|\][^\x07\x1b\n]{0,2000}(?:\x07|\x1b\\)|\([A-Z])/g;
/** Colour codes as syslog, JSON, `cat -v` and clipboards spell them. */
const SPELLED_COLOR =
  /(?:#033|\\u001[bB]|\\x1[bB]|\\033|\\e|\^\[|[\u241b\ufffd])\[[\d;]{0,40}[mK]|\[\d[\d;]{0,40}m(?!\w*\])/g;
/** After a name, `=20` is a value and not a mail's way to spell a space. */
const ODD_SPACE =
  /[\u00a0\u2000-\u200a\u202f\u3000\ufffd]|&nbsp;|=C2=A0|(?<![g-zG-Z_][a-fA-F]{0,4})=(?:20|09)|#011|\\t(?=[0-9a-f])/g;
const INVISIBLE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]/g;
const NEEDS_CLEANING = /[^\t -~]|&|=[023C]|#0|\\|\[[\d;]*m/;
const ENTITIES: Record<string, string> = { '&gt;': '>', '&lt;': '<', '&amp;': '&', '&quot;': '"' };

/** Line ends as JSON logs, syslog and HTML spell them inside one line. One that ends a C string is left alone. */
const SPELLED_LINE_END = /(?:\\r)?\\n(?!"(?:\)|, *[a-z]))|(?:#015)?#012|<br ?\/?>/i;

/** The end of a row of hex, where a payload may spell anything. */
const TEXT_COLUMN = /(?<=[\da-f]{2})(?: {2}| \| ).{1,34}$/i;
const TEXT_COLUMN_REACH = 40;

const QUOTING = /^[\s>|`*+-]*/;

export function stripTerminalCodes(text: string): string {
  return text.includes('\x1b') ? text.replace(TERMINAL_CODE, '') : text;
}

/** Longer lines are read in parts, so that no pattern runs over megabytes. Only plain hex stays whole. */
const MAX_PART = 2000;
const ONE_LONG_ROW = /^.{0,100}?(?<![\da-fx, \t])[\da-fx, \t]+[}\])"';]{0,4}$/i;
/** In a string of bytes, `\n` is a byte. */
const BYTE_STRING = /\bb["']/;

/** A line without what mailers, browsers and log shippers add to it. It comes back in parts if it spells line ends. */
export function cleanLine(line: string): string[] {
  const trimmed = line.trimEnd();
  if (trimmed.length <= MAX_PART) return cleanPart(trimmed);
  const squeezed = trimmed.replace(/\s{3,}/g, '  ');
  if (ONE_LONG_ROW.test(squeezed)) return [squeezed];
  const parts: string[] = [];
  for (let from = 0; from < squeezed.length; ) {
    const window = squeezed.slice(from, from + MAX_PART + 1);
    const lineEnd = Math.max(window.lastIndexOf('\\n'), window.lastIndexOf('#012'));
    const cut = window.length <= MAX_PART ? window.length : lineEnd > 0 ? lineEnd : window.lastIndexOf(' ');
    const length = cut > 0 ? cut : MAX_PART;
    parts.push(...cleanPart(window.slice(0, length)));
    from += length;
  }
  return parts;
}

function cleanPart(trimmed: string): string[] {
  if (!NEEDS_CLEANING.test(trimmed) && !trimmed.includes('<')) return [trimmed];
  if (trimmed.includes('\\x00') && BYTE_STRING.test(trimmed)) return [trimmed.replace(INVISIBLE, '')];
  const cleaned = trimmed
    .replace(SPELLED_COLOR, '')
    .replace(ODD_SPACE, ' ')
    .replace(INVISIBLE, '')
    .replaceAll('=3D', '=')
    .replace(/\b0(?:×|&times;|&#215;)(?=[\da-f])/gi, '0x')
    .replace(/&(?:gt|lt|amp|quot);/g, (entity) => ENTITIES[entity] ?? entity);
  const column = TEXT_COLUMN.exec(cleaned.slice(-TEXT_COLUMN_REACH))?.[0] ?? '';
  const parts = cleaned.slice(0, cleaned.length - column.length).split(SPELLED_LINE_END);
  return parts.map((part, index) => (index === parts.length - 1 ? part + column : part).trimEnd());
}

/** A line without mail or Markdown quoting, or the sign of a diff. */
export function unquoted(line: string): string {
  return line.replace(QUOTING, '');
}
