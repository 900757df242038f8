// With verbatimModuleSyntax, tsc leaves a const enum as an object. This file's speed depends on literals, which
// esbuild gives it.
import { build } from 'esbuild';

await build({
  entryPoints: ['src/batch/rows.ts'],
  outfile: 'dist/batch/rows.js',
  format: 'esm',
  target: 'es2022',
});
