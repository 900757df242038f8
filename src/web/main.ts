import { Digest, type DigestItem } from '../dump/digest.js';
import { isFailed, isFlush } from '../dump/entry.js';
import { type DumpEntry, type DumpOptions, type Problem, readDump } from '../dump/index.js';
import { counted } from '../dump/wording.js';
import { type Transport, transports } from '../format/opcodes.js';
import { button, byId } from './dom.js';
import { examples } from './examples.js';
import { Results } from './results.js';

const TYPING_PAUSE_MS = 150;
/** More than anyone scrolls through. The rest are still counted. */
const MAX_ITEMS = 2000;
const MAX_KEPT_PROBLEMS = 100;
const SLICE_BYTES = 1024 * 1024;

const log = byId<HTMLTextAreaElement>('log');
const fileInput = byId<HTMLInputElement>('file');
const transportChoice = byId<HTMLSelectElement>('transport');
const kindChoice = byId<HTMLSelectElement>('as');
const status = byId('status');
const results = new Results(byId('results'));
const placeholder = log.placeholder;

/** A file is read in slices and never put in the text box, so it can be of any size. */
let file: File | undefined;
let latestRun = 0;

interface Tally {
  errors: number;
  flushes: number;
  wqes: number;
  others: number;
}

function count(entry: DumpEntry, tally: Tally): void {
  if (isFailed(entry)) tally[isFlush(entry) ? 'flushes' : 'errors']++;
  else tally[entry.kind === 'cqe' ? 'others' : 'wqes']++;
}

function describe({ errors, flushes, wqes, others }: Tally): string {
  const parts = [
    errors && counted(errors, 'failed completion'),
    flushes && counted(flushes, 'flush', 'flushes'),
    wqes && counted(wqes, 'WQE'),
    others && counted(others, 'other CQE'),
  ];
  return parts.filter(Boolean).join(', ') || 'No mlx5 WQE, CQE or error report found';
}

/** Waiting for each slice lets the page draw, and lets a newer input stop this one. */
async function* slicesOf(source: Blob, run: number): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < source.size && run === latestRun; at += SLICE_BYTES) {
    if (at > 0) status.textContent = `Reading: ${Math.floor((100 * at) / source.size)}%`;
    yield new Uint8Array(await source.slice(at, at + SLICE_BYTES).arrayBuffer());
  }
}

async function read(): Promise<void> {
  const run = ++latestRun;
  const isEmpty = !file && log.value.trim() === '';
  const problems: Problem[] = [];
  const options: DumpOptions = {
    transport: (transportChoice.value || undefined) as Transport | undefined,
    as: (kindChoice.value || undefined) as DumpOptions['as'],
    onProblem: (problem) => problems.length < MAX_KEPT_PROBLEMS && problems.push(problem),
  };
  const digest = new Digest();
  const items: DigestItem[] = [];
  const tally: Tally = { errors: 0, flushes: 0, wqes: 0, others: 0 };
  let refusal: string | undefined;
  try {
    for await (const entry of readDump(slicesOf(file ?? new Blob([log.value]), run), options)) {
      count(entry, tally);
      const next = digest.add(entry);
      if (items.length < MAX_ITEMS) items.push(...next);
    }
  } catch (error) {
    refusal = (error as Error).message;
  }
  if (run !== latestRun) return;

  const limit = items.length >= MAX_ITEMS ? ` (the first ${items.length} are listed)` : '';
  const hasEntries = Object.values(tally).some(Boolean);
  byId('welcome').hidden = hasEntries;
  status.textContent = isEmpty ? '' : `${file ? `${file.name}: ` : ''}${describe(tally)}${limit}`;
  results.show(
    [...items, ...digest.end()],
    problems.filter(({ kind }) => kind !== 'unrecognised' || !hasEntries),
    refusal,
  );
}

function use(text: string, newFile?: File): void {
  file = newFile;
  log.value = text;
  log.placeholder = file ? `Reading from ${file.name}. Paste here to replace it.` : placeholder;
  void read();
}

function listenForInput(): void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  log.addEventListener('input', () => {
    file = undefined;
    log.placeholder = placeholder;
    clearTimeout(timer);
    timer = setTimeout(read, TYPING_PAUSE_MS);
  });
  transportChoice.append(...transports.map((transport) => new Option(transport)));
  for (const choice of [transportChoice, kindChoice]) choice.addEventListener('change', read);
  byId('examples').append(...Object.entries(examples).map(([name, text]) => button(name, () => use(text))));
  byId('clear').addEventListener('click', () => {
    use('');
    log.focus();
  });
}

function listenForFiles(): void {
  byId('open').addEventListener('click', () => fileInput.click());
  fileInput.addEventListener('change', () => {
    if (fileInput.files?.[0]) use('', fileInput.files[0]);
    fileInput.value = '';
  });
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      document.body.classList.toggle('is-dropping', type === 'dragover');
      if (type === 'drop' && event.dataTransfer.files[0]) use('', event.dataTransfer.files[0]);
    });
  }
}

function offerThemes(): void {
  const toggle = byId('theme');
  let isDark = matchMedia('(prefers-color-scheme: dark)').matches;
  const label = (): void => toggle.replaceChildren(isDark ? 'Light theme' : 'Dark theme');
  toggle.addEventListener('click', () => {
    isDark = !isDark;
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    label();
  });
  label();
}

listenForInput();
listenForFiles();
offerThemes();
