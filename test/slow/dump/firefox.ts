// Drives a stock Firefox through Marionette, its built-in WebDriver. Playwright needs a newer or a patched one.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { scratchFolder } from '../../support/process.js';

const PATIENCE_MS = 120_000;
// Port 0 has it choose a free one. With no DNS, its own background services reach nothing.
const PREFERENCES = 'user_pref("marionette.port", 0);\nuser_pref("network.dns.disabled", true);\n';

/** Each message is its length in bytes, a colon, and JSON. */
async function* messagesOf(socket: AsyncIterable<Buffer>) {
  let held = Buffer.alloc(0);
  for await (const chunk of socket) {
    held = Buffer.concat([held, chunk]);
    const start = held.indexOf(':') + 1;
    const end = start + Number.parseInt(held.toString('latin1', 0, start), 10);
    if (start === 0 || held.length < end) continue;
    yield JSON.parse(held.toString('utf8', start, end));
    held = held.subarray(end);
  }
}

export async function openInFirefox(url: string) {
  const profile = scratchFolder();
  writeFileSync(join(profile, 'user.js'), PREFERENCES);
  const flags = ['--headless', '--marionette', '--no-remote', '--profile', profile];
  const firefox = spawn(process.env.FIREFOX ?? 'firefox-esr', flags, {
    stdio: 'ignore',
    env: { ...process.env, HOME: profile },
  });
  await once(firefox, 'spawn');
  const exited = once(firefox, 'exit');
  onTestFinished(async () => {
    firefox.kill();
    await exited;
  });
  const readPort = () => Number(readFileSync(join(profile, 'MarionetteActivePort'), 'utf8')) || Promise.reject();
  const socket = connect(await vi.waitFor(readPort, PATIENCE_MS), '127.0.0.1');
  const messages = messagesOf(socket);
  await messages.next();

  async function send(command: string, parameters: object) {
    const text = JSON.stringify([0, 1, `WebDriver:${command}`, parameters]);
    socket.write(`${Buffer.byteLength(text)}:${text}`);
    const [, , error, result] = (await messages.next()).value;
    if (error) throw new Error(`${command}: ${error.message}`);
    return result?.value;
  }
  /** Waits for the element to appear. */
  async function on(selector: string, command: string, parameters = {}) {
    const [id] = Object.values(await send('FindElement', { using: 'css selector', value: selector }));
    return send(command, { id, ...parameters });
  }
  await send('NewSession', { timeouts: { implicit: PATIENCE_MS } });
  await send('Navigate', { url });
  return {
    click: (selector: string) => on(selector, 'ElementClick'),
    type: (selector: string, text: string) => on(selector, 'ElementSendKeys', { text }),
    text: (selector: string): Promise<string> => on(selector, 'GetElementProperty', { name: 'textContent' }),
  };
}
