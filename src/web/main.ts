import type { EntryOptions } from '../dump/entries.js';
import { counted } from '../dump/wording.js';
import { type Transport, transports } from '../format/opcodes.js';
import { button, byId } from './dom.js';
import type { Edits } from './entry-card.js';
import { examples } from './examples.js';
import { list } from './listing.js';
import { type Answer, describeAnswer, Results } from './results.js';

const TYPING_PAUSE_MS = 150;
const SLICE_BYTES = 1024 * 1024;

const log = byId<HTMLTextAreaElement>('log');
const fileInput = byId<HTMLInputElement>('file');
const transportChoice = byId<HTMLSelectElement>('transport');
const kindChoice = byId<HTMLSelectElement>('as');
const status = byId('status');
const results = new Results(byId('results'));
const placeholder = log.placeholder;

/** Files are read in slices and never put in the text box, so they can be of any size. */
let files: readonly File[] = [];
/** For the text, or for each file. */
let edits: Edits[] = [];
let latestRun = 0;

/** Waiting for each slice lets the page draw, and lets a newer input stop this one. */
async function* slicesOf(source: Blob, run: number): AsyncGenerator<Uint8Array> {
  for (let at = 0; at < source.size && run === latestRun; at += SLICE_BYTES) {
    if (at > 0) status.textContent = `Reading: ${Math.floor((100 * at) / source.size)}%`;
    yield new Uint8Array(await source.slice(at, at + SLICE_BYTES).arrayBuffer());
  }
}

async function read(): Promise<void> {
  const run = ++latestRun;
  const options: EntryOptions = {
    transport: (transportChoice.value || undefined) as Transport | undefined,
    as: (kindChoice.value || undefined) as EntryOptions['as'],
  };
  const pasted = log.value.trim() === '' ? [] : [new Blob([log.value])];
  const answers: Answer[] = [];
  for (const [index, source] of (files.length > 0 ? files : pasted).entries()) {
    const listing = await list(slicesOf(source, run), options);
    if (run !== latestRun) return;
    edits[index] ??= new Map();
    answers.push({ ...listing, name: files[index]?.name, edits: edits[index] });
  }
  byId('welcome').hidden = answers.some(({ tally }) => tally);
  status.textContent = answers.length > 1 ? counted(answers.length, 'file') : answers.map(describeAnswer).join();
  results.show(answers);
}

/** The choices and the edits belong to one input, and would mislead on the next. */
function beginInput(newFiles: readonly File[] = []): void {
  files = newFiles;
  edits = [];
  transportChoice.value = '';
  kindChoice.value = '';
  const names = files.map(({ name }) => name).join(', ');
  log.placeholder = names ? `Reading from ${names}. Paste here to read something else.` : placeholder;
}

function use(text: string, newFiles?: readonly File[]): void {
  // Choices that were made on an empty page are meant for the file that comes next.
  const isEmpty = log.value === '' && files.length === 0;
  const choices = [transportChoice.value, kindChoice.value] as const;
  beginInput(newFiles);
  if (newFiles && isEmpty) [transportChoice.value, kindChoice.value] = choices;
  log.value = text;
  void read();
}

function listenForInput(): void {
  let timer: ReturnType<typeof setTimeout> | undefined;
  log.addEventListener('beforeinput', () => {
    const replacesText = log.value !== '' && log.selectionEnd - log.selectionStart === log.value.length;
    if (replacesText || files.length > 0) beginInput();
  });
  log.addEventListener('input', () => {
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
    if (fileInput.files?.length) use('', [...fileInput.files]);
    fileInput.value = '';
  });
  for (const type of ['dragover', 'dragleave', 'drop'] as const) {
    document.addEventListener(type, (event) => {
      if (!event.dataTransfer?.types.includes('Files')) return;
      event.preventDefault();
      document.body.classList.toggle('is-dropping', type === 'dragover');
      if (type === 'drop' && event.dataTransfer.files.length > 0) use('', [...event.dataTransfer.files]);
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
