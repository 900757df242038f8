import { readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Browser, type BrowserContextOptions, chromium, type Page } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { examples } from '../../../src/web/examples.js';
import { bytesOf, errorCqe, hexOf, libmlx5, mlx5eCqe, mlx5eWqe, read, SEND, WRITE, wordRows } from '../../dump/logs.js';
import { mustRun, runCli, scratchFolder } from '../../support/process.js';
import { openInFirefox } from './firefox.js';

const QUIET_FLAGS = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
];

let browser: Browser;

beforeAll(async () => {
  const executablePath = process.env.CHROMIUM ?? (await mustRun(['sh', '-c', 'command -v chromium'])).stdout.trim();
  browser = await chromium.launch({ executablePath, args: QUIET_FLAGS });
});

afterAll(() => browser?.close());

/** Opens the page as a user would: written by `wqekit page`, from file://. */
async function openPage(log?: string, options: BrowserContextOptions = {}) {
  const url = (await runCli(['page', scratchFolder()])).stdout.trim();
  const context = await browser.newContext({ permissions: ['clipboard-read', 'clipboard-write'], ...options });
  const page = await context.newPage();
  const [errors, requests]: string[][] = [[], []];
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('request', (request) => request.url() !== url && requests.push(request.url()));
  onTestFinished(() => context.close());
  await page.goto(url);
  if (log !== undefined) {
    await page.fill('#log', log);
    await page.waitForSelector('#status:not(:empty)');
  }
  const copied = async (label: string) => {
    await page.getByRole('button', { name: label }).click();
    await page.getByRole('button', { name: 'Copied' }).waitFor();
    const text = await page.evaluate(() => navigator.clipboard.readText());
    await page.getByRole('button', { name: label }).waitFor();
    return text;
  };
  return { page, errors, requests, copied };
}

test('explains a log without SharedArrayBuffer, and asks for nothing', async () => {
  const { page, errors, requests } = await openPage(examples['mlx5e with its WQE']);
  expect(await page.evaluate(() => typeof SharedArrayBuffer)).toBe('undefined');
  expect(await page.textContent('#status')).toBe('1 failed completion, 1 flush, 1 WQE');
  expect(await page.textContent('.failure')).toMatch(/Local length error on the send queue.*ConnectX-4 Lx/);
  expect(await page.locator('.cell.is-error').allTextContents()).toEqual(['0000inline_hdr_sz']);
  for (const name of Object.keys(examples)) await page.getByRole('button', { name }).click();
  await page.getByText('transport rc: a guess').waitFor();
  expect({ errors, requests }).toEqual({ errors: [], requests: [] });
});

test('its policy stops a request that a script makes', async () => {
  let hits = 0;
  const server = createServer((_request, response) => response.end(String(++hits)));
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
  const { page } = await openPage();
  const violated = await page.evaluate(async (target) => {
    const next = () =>
      new Promise<string>((resolve) =>
        addEventListener('securitypolicyviolation', (event) => resolve(event.effectiveDirective), { once: true }),
      );
    fetch(target).catch(() => {});
    const first = await next();
    new Image().src = target;
    return [first, await next()];
  }, url);
  expect({ violated, hits }).toEqual({ violated: ['connect-src', 'img-src'], hits: 0 });
});

test('shows every byte, coloured by segment, and a field under the pointer', async () => {
  const { page } = await openPage(hexOf(WRITE));
  expect((await page.locator('.digits').allTextContents()).join('')).toBe(hexOf(WRITE));
  const colorAt = (offset: number) =>
    page.locator(`[data-offset="${offset}"]`).evaluate((cell) => getComputedStyle(cell).backgroundColor);
  const [opcode, qpn, rkey, lkey] = await Promise.all([3, 4, 24, 36].map(colorAt));
  expect(qpn).toBe(opcode);
  expect(new Set([qpn, rkey, lkey]).size).toBe(3);
  await page.hover('[data-offset="36"]');
  expect(await page.textContent('.inspector')).toMatch(/data\[0\].lkey.*Key of the local memory region/);
});

test('is edited by keyboard alone, and the bytes, findings and copies follow', async () => {
  const { page, copied, errors } = await openPage(wordRows(SEND).join('\n'));
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await page.getByRole('button', { name: 'Copy C' }).focus();
  await press('Tab', 'Tab', 'Tab', 'Tab', 'ArrowRight');
  expect(await page.textContent('.inspector')).toContain('ctrl.ds');

  await press('Enter', '9');
  expect(await page.textContent('.findings')).toMatch(/^error/);
  await press('9');
  expect(await page.textContent('.refusal')).toContain('largest value is 63');
  await press('Control+a', '2');
  expect(await page.textContent('.findings')).toContain('No rule finds a fault');

  await press('Escape', 'ArrowDown', 'Enter');
  await page.keyboard.type('0xabc');
  const edited = hexOf(SEND).replace('0004b107', '00000abc');
  expect(await copied('Copy hex')).toBe(edited);
  expect(JSON.parse(await copied('Copy JSON')).segments[1]).toMatchObject({ lkey: 0xabc });
  expect(read(await copied('Copy C')).hex).toEqual([edited]);

  await page.getByRole('button', { name: 'Undo edits' }).click();
  expect((await page.locator('.digits').allTextContents()).join('')).toBe(hexOf(SEND));
  expect(errors).toEqual([]);
});

test('pasted markup stays text', async () => {
  const markup = '[<img src=x onerror=document.title=1><b>bold</b>]';
  const { page, errors } = await openPage(`(synd 0x4 vend 0x51 hw_synd 0/2)\nRC QP 0x1 wqe[3]: SEND ${markup}`);
  expect(await page.textContent('.failure')).toContain(markup);
  expect(await page.locator('#results img, #results b').count()).toBe(0);
  expect(errors).toEqual([]);
});

test('reads a gzipped file, reports a cut-off dump and refuses a binary file', async () => {
  const { page } = await openPage();
  const folder = scratchFolder();
  const open = async (name: string, content: Uint8Array) => {
    writeFileSync(join(folder, name), content);
    await page.setInputFiles('#file', join(folder, name));
    await page.locator('#status', { hasText: name }).waitFor();
    return page.textContent('#results');
  };
  const log = [...libmlx5(errorCqe()), ...libmlx5(errorCqe()).slice(0, 2)].join('\r\n');
  expect(await open('job.gz', gzipSync(Buffer.from(`\ufeff${log}`, 'utf16le')))).toMatch(
    /Line 6: the CQE dump is cut off.*Remote access error/,
  );
  expect(await open('core', Buffer.alloc(4096).fill('\x7fELF', 0, 4))).toContain('a program or a core file');
});

test('fits a phone, and follows the dark theme', async () => {
  const { page } = await openPage(examples['mlx5e with its WQE'], {
    viewport: { width: 340, height: 700 },
    colorScheme: 'dark',
  });
  await page.getByText('The bytes of this CQE').first().click();
  await page.getByText('CQE REQ_ERR').waitFor();
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(340);
  const red = async () =>
    Number((await page.evaluate(() => getComputedStyle(document.body).backgroundColor)).match(/\d+/)?.[0]);
  expect(await red()).toBeLessThan(50);
  await page.getByRole('button', { name: 'Light theme' }).click();
  expect(await red()).toBeGreaterThan(200);
});

const bytesShown = async (page: Page) => (await page.locator('.digits').allTextContents()).join('');

async function typeInto(page: Page, offset: number, text: string) {
  await page.dblclick(`[data-offset="${offset}"]`);
  await page.keyboard.type(text);
}

async function openFiles(page: Page, files: Record<string, string | Buffer>, status: string) {
  const given = Object.entries(files).map(([name, content]) => ({ name, mimeType: '', buffer: Buffer.from(content) }));
  await page.setInputFiles('#file', given);
  await page.locator('#status', { hasText: status }).waitFor();
}

describe('an edit', () => {
  test('that is refused leaves the bytes as they were', async () => {
    const { page } = await openPage(hexOf(SEND));
    for (const [offset, text] of [
      [7, '300'],
      [20, '0x1deadbeef'],
    ] as const) {
      await typeInto(page, offset, text);
      expect(await page.textContent('.refusal')).toContain('largest value');
      expect(await bytesShown(page)).toBe(hexOf(SEND));
    }
  });

  test('is hex when typed as the dump shows it, is kept by Enter, and is dropped by Escape', async () => {
    const { page } = await openPage(hexOf(SEND));
    const withKey = (lkey: string) => hexOf(SEND).replace('0004b107', lkey);
    for (const lkey of ['00001234', '12345678']) {
      await typeInto(page, 20, lkey);
      await page.keyboard.press('Enter');
      expect(await bytesShown(page)).toBe(withKey(lkey));
    }
    await typeInto(page, 20, '255');
    expect(await bytesShown(page)).toBe(withKey('000000ff'));
    await page.keyboard.press('Escape');
    expect(await bytesShown(page)).toBe(withKey('12345678'));
  });

  test('outlasts a change of transport, which does not outlast its input', async () => {
    const { page } = await openPage(hexOf(SEND));
    await typeInto(page, 20, '0xabc');
    const leaveInput = [
      () => page.getByRole('button', { name: 'mlx5e with its WQE' }).click(),
      () => page.fill('#log', hexOf(WRITE)),
      () => page.click('#clear'),
    ];
    await page.selectOption('#transport', 'uc');
    await page.getByText('transport uc').waitFor();
    expect(await bytesShown(page)).toBe(hexOf(SEND).replace('0004b107', '00000abc'));
    for (const leave of leaveInput) {
      await page.selectOption('#transport', 'ud');
      await leave();
      expect(await page.inputValue('#transport')).toBe('');
    }
  });
});

test('a paste that lacks its last row blames the guilty bytes, and not ds', async () => {
  const cqe = errorCqe({ syndrome: 2, vendorSyndrome: 0x68, wqeOpcode: 0x25, qpn: 0x12f7, wqeCounter: 0x31 });
  const umr = bytesOf(`00003125 0012f70c 00000000 00051100 90000000 00030000 00000000 20000000 ${'00'.repeat(160)}`);
  const { page } = await openPage([...mlx5eCqe(cqe), ...mlx5eWqe(umr, 0x31).slice(0, -1)].join('\n'));
  expect(await page.textContent('#results')).toMatch(/the WQE dump is cut off.*Guilty bytesByte 20 /);
  expect(await page.locator('.cell.is-error').allTextContents()).toEqual(['0003klm_octowords']);
});

test('what differs is in sight after thousands of repeats', async () => {
  const { page } = await openPage();
  const repeated = (lines: string[]) => Array(2100).fill(lines.join('\n')).join('\n');
  const other = libmlx5(errorCqe({ syndrome: 0x16 })).join('\n');
  await openFiles(page, { 'job.log': `${repeated(libmlx5(errorCqe()))}\n${other}` }, '2101 failed completions');
  expect(await page.textContent('#results')).toMatch(/Receiver-not-ready.*The error of line 1 2099 more times/);
  const withoutDs = hexOf(SEND).replace('2c5102', '2c5100');
  await openFiles(page, { 'wqes.hex': `${repeated([hexOf(SEND)])}\n${withoutDs}` }, '2101 WQEs');
  expect(await page.locator('.cell.is-error').allTextContents()).toEqual(['00ds']);
});

test('reads joined gzip files, and a log after a line of unrelated JSON', async () => {
  const log = `${libmlx5(errorCqe()).join('\n')}\n`;
  const { page } = await openPage(`{"colour":"teal","hex":"#008080"}\n${log}`);
  expect(await page.textContent('#status')).toBe('1 failed completion');
  await openFiles(page, { 'both.gz': Buffer.concat([gzipSync(log), gzipSync(log)]) }, '2 failed completions');
  expect(await page.locator('.notice').count()).toBe(0);
});

test('reads each of several dropped files', async () => {
  const { page } = await openPage();
  const dataTransfer = await page.evaluateHandle(
    (texts) => {
      const transfer = new DataTransfer();
      for (const [n, text] of texts.entries()) transfer.items.add(new File([text], `rank${n}.log`));
      return transfer;
    },
    [examples.NCCL, examples['Firmware command']],
  );
  await page.dispatchEvent('body', 'drop', { dataTransfer });
  await page.getByText('2 files').waitFor();
  expect(await page.textContent('#results')).toMatch(/rank0.log: 1 failed completion.*rank1.log: 1 failed command/);
});

test('names a mistyped digit', async () => {
  const { page } = await openPage(examples['mlx5e with its WQE'].replace('7c 41 a0', '7c 4l a0'));
  expect(await page.textContent('#results')).toContain('Line 9: "l" in "4l" is not a hex digit');
});

test('on a phone, names are whole, no segment looks like a warning, and a refusal is on the screen', async () => {
  const { page } = await openPage(examples['mlx5e with its WQE'], { viewport: { width: 340, height: 500 } });
  const isClipped = (name: Element) => name.scrollHeight > name.clientHeight + 1 || name.scrollWidth > name.clientWidth;
  for (const name of await page.locator('.name').all()) expect(await name.evaluate(isClipped)).toBe(false);
  const hues = await page
    .locator('.legend li')
    .evaluateAll((all) => all.map((li) => +li.style.getPropertyValue('--hue')));
  // Red and amber lie below this hue.
  expect(Math.min(...hues)).toBeGreaterThan(120);
  await typeInto(page, 7, '300');
  const { y, height } = (await page.locator('.refusal:not(:empty)').boundingBox()) ?? { y: -1, height: 0 };
  expect(y).toBeGreaterThanOrEqual(0);
  expect(Math.floor(y + height)).toBeLessThanOrEqual(500);
});

test("shows events, commands, EFA's statuses and the summary of a job", async () => {
  const efa = 'EFA internal error: (13) Unresponsive remote';
  const { page } = await openPage(examples['Many ranks'] + examples['Firmware command'] + efa);
  expect(await page.locator('#results h2').allTextContents()).toEqual([
    'Transport retries exceeded on the send queue',
    'Asynchronous event: port error',
    'CREATE_QP failed: limits exceeded',
    'Response timeout on EFA',
    'Failures on 3 hosts',
  ]);
});

test('opens a trace and a report of a run', async () => {
  const { page, errors } = await openPage();
  const trace = readFileSync(new URL('../../run/fixtures/trace-v1.jsonl', import.meta.url));
  await openFiles(page, { 'trace.jsonl': trace }, '4 WQEs');
  expect(await page.textContent('#results')).toMatch(
    /Local protection error.*bad-lkey.*9 other entries with no finding/,
  );

  const stack = [{ function: 'post<b>', file: 'net.c', line: 88 }];
  const report = [
    { format: 'wqekit-report', version: 1 },
    { kind: 'finding', rule: 'bad-lkey', severity: 'error', message: 'no such key', count: 3, pid: 7, stack },
    { kind: 'summary', wqes: 400, errors: 3, warnings: 0 },
  ].map((row) => JSON.stringify(row));
  await openFiles(page, { 'report.jsonl': report.join('\n') }, '400 WQEs checked');
  expect(await page.textContent('#results')).toMatch(/Error bad-lkey.*3 times: no such key.*post<b> at net.c:88/);
  expect(errors).toEqual([]);
});

test('explains a log, takes an edit and opens a gzipped file in Firefox', async () => {
  const page = await openInFirefox((await runCli(['page', scratchFolder()])).stdout.trim());
  await page.click('#examples button');
  expect(await page.text('.failure')).toMatch(/Local length error on the send queue.*ConnectX-4 Lx/);
  expect(await page.text('.cell.is-error')).toBe('0000inline_hdr_sz');
  await page.click('[data-offset="36"]');
  await page.type('.inspector input', 'ab');
  expect(await page.text('[data-offset="36"]')).toBe('041000ablkey');

  await page.click('#clear');
  await page.type('#log', 'Got async event : port error');
  await expect.poll(() => page.text('#status'), { timeout: 60_000 }).toBe('1 event');
  const file = join(scratchFolder(), 'job.gz');
  writeFileSync(file, gzipSync(examples.NCCL));
  await page.type('#file', file);
  await expect.poll(() => page.text('#status'), { timeout: 60_000 }).toBe('job.gz: 1 failed completion, 1 flush');
});
