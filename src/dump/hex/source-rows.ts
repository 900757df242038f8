import { BYTE_WIDTH, type ByteOrder, copiesToKeep, LIST_WIDTH, type Row } from './row.js';

const COMMENT = /\/\*.*?\*\/|\/\/.*|#.*/g;
const TO_BIG_ENDIAN = /\b(?:htobe(?:16|32|64)|hton[ls]|(?:rte_)?cpu_to_be_?(?:16|32|64)) ?\((\w+)\)/g;
const GDB_REPEAT = /(0x[\da-f]+) <repeats (\d{1,4}) times>/gi;
const ELEMENT = /^(?:0x([\da-f]{1,16})|(\d{1,3}))(?:u?l{0,2}|_?u8|n)$/i;
const STRING_OF_BYTES = /^(?:[^"'\\]*(["']))?((?:\\.|[^\\])*?)\1[\s;,)]*$/;
const STRING_CHARACTER = /\\x([\da-f]{2})|\\?./gi;
const ESCAPES: Partial<Record<string, number>> = { '\\t': 0x09, '\\n': 0x0a, '\\r': 0x0d };
/** `wqe[3] = 0x00000008`, as a loop in a program prints it. */
const ONE_ELEMENT = /^(.*[cw]qe\w*) ?\[ *\w{1,4}\] *[=:] *(?:0x)?([\da-f]{2}|[\da-f]{8}|[\da-f]{16})$/i;
const PUNCTUATED_BYTES = /^[\da-f]{2}([:-])(?:[\da-f]{2}\1){14,}[\da-f]{2}$/i;
/** Plain `od` prints 16-bit words in octal, and `od -b` bytes. */
const OCTAL_ROW = /^([\da-f]{7})((?: +[01][0-7]{5}){1,16}|(?: +[0-3][0-7]{2}){1,32})$/;

function aloneRow(groups: string[], width: number, order: ByteOrder, label?: string): Row {
  return { groups, width, order, label, prefix: '', isAlone: true };
}

/** The row in a line of source code, or in another whole-line form that is not groups of hex digits between spaces. */
export function findSourceRow(line: string): Row | undefined {
  const string = line.includes('\\x00') ? STRING_OF_BYTES.exec(line) : null;
  if (string?.[2] && (string[1] || line.startsWith('\\x')))
    return aloneRow(bytesOfString(string[2]), BYTE_WIDTH, 'big');
  const [, name, element] = (line.includes(']') && ONE_ELEMENT.exec(line)) || [];
  if (name && element) return { ...aloneRow([element], element.length, 'unknown'), prefix: `${name} `, isAlone: false };
  if (PUNCTUATED_BYTES.test(line)) return aloneRow(line.split(/[:-]/), BYTE_WIDTH, 'big');
  return findOctalRow(line) ?? findArrayRow(line);
}

/** C's strings, and Python's, which spell printable bytes as themselves. */
function bytesOfString(text: string): string[] {
  return Array.from(text.matchAll(STRING_CHARACTER), ([character, digits]) => {
    return (
      digits ??
      ((ESCAPES[character] ?? character.charCodeAt(character.length - 1)) & 0xff).toString(16).padStart(BYTE_WIDTH, '0')
    );
  });
}

function findOctalRow(line: string): Row | undefined {
  const [, label, body] = OCTAL_ROW.exec(line) ?? [];
  if (!body) return undefined;
  const numbers = body.trim().split(/ +/);
  const width = numbers[0]?.length === 3 ? BYTE_WIDTH : 2 * BYTE_WIDTH;
  const groups = numbers.map((digits) => Number.parseInt(digits, 8).toString(16).padStart(width, '0'));
  return aloneRow(groups, width, 'little', label);
}

function findArrayRow(line: string): Row | undefined {
  if (!/0x|^0,/i.test(line) || !/[,{}]/.test(line)) return undefined;
  const code = line
    .replace(COMMENT, '')
    .replace(GDB_REPEAT, (_, value, count) =>
      `${value},`.repeat(
        Number(value) === 0 ? Number(count) : copiesToKeep(Number(count), Math.ceil(value.length / 2) - 1),
      ),
    );
  const plain = code.replace(TO_BIG_ENDIAN, '$1');
  const start = Math.max(plain.lastIndexOf('{'), plain.lastIndexOf('[')) + 1;
  const elements = plain
    .slice(start)
    .split(/[}\]]/, 1)[0]
    ?.split(',')
    .map((element) => element.trim())
    .filter(Boolean);
  const isWholeLine = start === 0 || /^\s*$|=|\(/.test(plain.slice(0, start - 1));
  if (!elements?.length || !isWholeLine) return undefined;
  const groups: string[] = [];
  for (const element of elements) {
    const [, hex, decimal] = ELEMENT.exec(element) ?? [];
    if (!hex && !decimal) return undefined;
    groups.push(hex ?? Number(decimal).toString(16));
  }
  // gdb prints words as the host reads them. In source, words may have been written either way.
  const isFromGdb = /^\$\d+ = /.test(line);
  return aloneRow(groups, LIST_WIDTH, plain !== code ? 'big' : isFromGdb ? 'little' : 'unknown');
}
