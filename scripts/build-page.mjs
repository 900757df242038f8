// Builds dist/wqekit.html: the page, its styles, its script and the wasm module in one file.
import { createHash } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { root } from './tools.mjs';

function bundle(entry) {
  const { outputFiles } = buildSync({
    entryPoints: [join(root, 'src/web', entry)],
    bundle: true,
    minify: true,
    write: false,
    format: 'iife',
    platform: 'browser',
    target: 'es2022',
  });
  return outputFiles[0].text;
}

const digest = (text) => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

const [script, style] = [bundle('main.ts'), bundle('page.css')];
if (/<\/script|<!--/i.test(script)) throw new Error('the script holds markup that would end its element');

// Logs hold addresses and keys, so the browser is told to refuse every request, and any markup made from a string.
const policy = [
  "default-src 'none'",
  `script-src ${digest(script)} 'wasm-unsafe-eval'`,
  `style-src ${digest(style)}`,
  'img-src data:',
  "base-uri 'none'",
  "form-action 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const page = readFileSync(join(root, 'src/web/page.html'), 'utf8')
  .replace('POLICY', () => policy)
  .replace('<style></style>', () => `<style>${style}</style>`)
  .replace('<script></script>', () => `<script>${script}</script>`);
writeFileSync(join(root, 'dist/wqekit.html'), page);
