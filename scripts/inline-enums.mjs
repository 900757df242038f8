// With verbatimModuleSyntax, tsc leaves a const enum as an object. This file's speed depends on literals, which
// esbuild gives it.
import { build } from 'esbuild';

await build({
  entryPoints: ['src/wqe/batch-rows.ts'],
  outfile: 'dist/wqe/batch-rows.js',
  format: 'esm',
  target: 'es2022',
});
