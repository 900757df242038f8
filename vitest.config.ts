import { defineConfig } from 'vitest/config';

// Node 20 has no `using`, so it must be lowered.
const oxc = { target: 'es2022' };

// What --check says must not depend on who runs the tests.
process.env.WQEKIT_NIC_PRIVILEGED = '1';

export default defineConfig({
  test: {
    // The default leaves a core idle, which on two cores doubles the time.
    maxWorkers: '100%',
    projects: [
      {
        oxc,
        test: {
          name: 'quick',
          include: ['test/**/*.test.ts'],
          exclude: ['test/slow/**'],
          testTimeout: 60_000,
          hookTimeout: 120_000,
        },
      },
      { oxc, test: { name: 'slow', include: ['test/slow/**/*.test.ts'], testTimeout: 600_000, hookTimeout: 600_000 } },
    ],
  },
});
