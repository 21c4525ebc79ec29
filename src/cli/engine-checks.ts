// Tries engines in processes of their own, because a broken driver may end the one that loads it.
import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { type EngineName, ENGINES } from '../compute/index.js';

const PROBE_TIMEOUT_MS = 120_000;

/** Runs a script of this folder, and gives its output. The error is its last line of complaint. */
export function inOwnProcess(script: string, args: string[], timeout = 0): Promise<string> {
  // By way of the package's root, so that tests that run from `src` find the built script too.
  const path = join(import.meta.dirname, `../../dist/bundle/${script}.js`);
  return new Promise((resolve, reject) => {
    execFile(process.execPath, [path, ...args], { timeout }, (error, stdout, stderr) => {
      if (!error) return resolve(stdout);
      const complaint = stderr
        .trim()
        .split('\n')
        .at(-1)!
        .replace(/^pclb: /, '');
      reject(new Error(error.signal ? `it ended with ${error.signal}: ${complaint}` : complaint));
    });
  });
}

export async function checkEngines(): Promise<{ name: EngineName; problem: string | null }[]> {
  const check = (name: EngineName) =>
    inOwnProcess('engine-probe', [name], PROBE_TIMEOUT_MS).then(
      () => null,
      (error: Error) => error.message,
    );
  return Promise.all(ENGINES.map(async (name) => ({ name, problem: await check(name) })));
}
