// Runs the built command as a user would.
import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const BIN = fileURLToPath(new URL('../../bin/pclb.js', import.meta.url));
export const TINY = fileURLToPath(new URL('tiny.toml', import.meta.url));

export interface Outcome {
  code: number | null;
  stdout: string;
  stderr: string;
}

export interface Running {
  child: ChildProcess;
  output: Omit<Outcome, 'code'>;
  ended: Promise<Outcome>;
}

export function start(args: string[], env: NodeJS.ProcessEnv = {}): Running {
  const child = spawn(process.execPath, [BIN, ...args], { env: { ...process.env, PCLB_TOKEN: '', ...env } });
  const output = { stdout: '', stderr: '' };
  child.stdout.setEncoding('utf8').on('data', (text: string) => (output.stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (output.stderr += text));
  return { child, output, ended: once(child, 'close').then(() => ({ code: child.exitCode, ...output })) };
}

export const pclb = (...args: string[]): Promise<Outcome> => start(args).ended;

export async function pclbJson<Value>(...args: string[]): Promise<Value> {
  const { code, stdout, stderr } = await pclb(...args, '--json');
  if (code !== 0) throw new Error(`pclb ${args.join(' ')} ended with ${code}: ${stderr}`);
  return JSON.parse(stdout) as Value;
}

/** With a space and an accent, as users' folders have. */
export function temporaryFolder(): { path: string; remove: () => void } {
  const path = mkdtempSync(join(tmpdir(), 'pclb é '));
  return { path, remove: () => rmSync(path, { recursive: true, force: true }) };
}
