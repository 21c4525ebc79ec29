import { defineConfig } from 'vitest/config';

export default defineConfig(({ mode }) => ({
  test: {
    // These take minutes, or need programs that npm does not install.
    include: ['long', 'python', 'dashboards', 'install'].includes(mode)
      ? [`tests/${mode}/*.test.ts`]
      : ['src/**/*.test.ts', 'tests/*.test.ts'],
    setupFiles: ['tests/support/setup.ts'],
    globalSetup: mode === 'install' ? [] : ['tests/support/prepared-store.ts'],
    // Terminating a thread inside the tensor runtime aborts the process.
    pool: 'forks',
    // The quick tests wait for frames much of the time. The others bootstrap in real time, and need the cores.
    maxWorkers: mode === 'test' ? 2 : 1,
    // A software GPU compiles a shader for every shape in a program.
    testTimeout: process.env.PCLB_ENGINES ? 600_000 : 120_000,
    hookTimeout: 120_000,
  },
}));
