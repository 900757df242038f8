import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { type Browser, type BrowserContextOptions, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { examples } from '../../../src/web/examples.js';
import { errorCqe, hexOf, libmlx5, read, SEND, WRITE, wordRows } from '../../dump/logs.js';
import { mustRun, runCli, scratchFolder } from '../../support/process.js';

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
