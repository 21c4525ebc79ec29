// Calibrates and bootstraps the tiny bench once, for every test file to copy.
import type { TestProject } from 'vitest/node';
import { pclbJson, temporaryFolder, TINY } from './pclb.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** Holds a store for each clock, and is removed after the run. */
    root: string;
  }
}

export default async function setup(project: TestProject): Promise<() => void> {
  const root = temporaryFolder();
  await pclbJson('run', '--config', TINY, '--data', `${root.path}/prepared`, '--episodes', '1');
  project.provide('root', root.path);
  return root.remove;
}
