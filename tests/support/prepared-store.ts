// Calibrates and bootstraps the tiny bench once, for every test file to copy, and finds the engines that work.
import type { TestProject } from 'vitest/node';
import { checkEngines } from '../../src/cli/engine-checks.js';
import type { EngineName } from '../../src/compute/index.js';
import { pclbJson, temporaryFolder, TINY } from './pclb.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** Holds a store for each clock, and is removed after the run. */
    root: string;
    engines: EngineName[];
  }
}

export default async function setup(project: TestProject): Promise<() => void> {
  const root = temporaryFolder();
  await pclbJson('run', '--config', TINY, '--data', `${root.path}/prepared`, '--episodes', '1');
  project.provide('root', root.path);
  const checks = await checkEngines();
  // So that an engine which is meant to be tested cannot drop out unnoticed.
  const required = ['cpu', ...(process.env.PCLB_ENGINES?.split(',') ?? [])];
  for (const { name, problem } of checks) if (problem && required.includes(name)) throw new Error(problem);
  project.provide(
    'engines',
    checks.flatMap(({ name, problem }) => (problem ? [] : name)),
  );
  return root.remove;
}
