import { BYTE_WIDTH, type ByteOrder, LIST_WIDTH, type Row } from './row.js';

const COMMENT = /\/\*.*?\*\/|\/\/.*|#.*/g;
const TO_BIG_ENDIAN = /\b(?:htobe(?:16|32|64)|hton[ls]|(?:rte_)?cpu_to_be_?(?:16|32|64)) ?\((\w+)\)/g;
const GDB_REPEAT = /(0x[\da-f]+) <repeats (\d{1,4}) times>/gi;
const ELEMENT = /^(?:0x([\da-f]{1,16})|(\d{1,3}))(?:u?l{0,2}|_?u8|n)$/i;
const BYTE_ESCAPE = /\\x([\da-f]{2})/gi;
const ONLY_BYTE_ESCAPES = /^(?:[^"'\\]*["'])?(?:\\x[\da-f]{2})+["']?[\s;,)]*$/i;
const PUNCTUATED_BYTES = /^[\da-f]{2}([:-])(?:[\da-f]{2}\1){14,}[\da-f]{2}$/i;
/** Plain `od` prints 16-bit words in octal, and `od -b` bytes. */
const OCTAL_ROW = /^([\da-f]{7})((?: +[01][0-7]{5}){1,16}|(?: +[0-3][0-7]{2}){1,32})$/;

function aloneRow(groups: string[], width: number, order: ByteOrder, label?: string): Row {
  return { groups, width, order, label, prefix: '', isAlone: true };
}

/** The row in a line of source code, or in another whole-line form that is not groups of hex digits between spaces. */
export function findSourceRow(line: string): Row | undefined {
  if (line.includes('\\') && ONLY_BYTE_ESCAPES.test(line)) {
    const groups = Array.from(line.matchAll(BYTE_ESCAPE), ([, digits = '']) => digits);
    return aloneRow(groups, BYTE_WIDTH, 'big');
  }
  if (PUNCTUATED_BYTES.test(line)) return aloneRow(line.split(/[:-]/), BYTE_WIDTH, 'big');
  return findOctalRow(line) ?? findArrayRow(line);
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
  const code = line.replace(COMMENT, '').replace(GDB_REPEAT, (_, value, count) => `${value},`.repeat(Number(count)));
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
