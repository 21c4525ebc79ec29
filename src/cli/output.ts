// What commands have in common. Results go to standard output, and everything else to standard error.
import { existsSync, realpathSync } from 'node:fs';
import type { ConfigSources } from '../config/index.js';
import { InputError } from '../errors.js';

export interface CommonOptions extends ConfigSources {
  data: string;
  json?: boolean;
}

export function printResult(options: { json?: boolean }, value: unknown, text: string): void {
  process.stdout.write(`${options.json ? JSON.stringify(value) : text}\n`);
}

// Each of these would otherwise end the process on the spot.
const ENDING_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2', 'SIGALRM', 'SIGXCPU', 'SIGPWR'];

/** Aborted by the first Ctrl-C or the like. `npm start` passes each on, so that one may come twice. */
export function interruption(): AbortSignal {
  const controller = new AbortController();
  for (const signal of ENDING_SIGNALS) process.on(signal, () => controller.abort(new Error('interrupted')));
  return controller.signal;
}

export function requireApart(output: string | undefined, inputs: (string | undefined)[]): void {
  const realPath = (path = ''): string | undefined => (existsSync(path) ? realpathSync(path) : undefined);
  const same = realPath(output) && inputs.find((input) => realPath(input) === realPath(output));
  if (same) throw new InputError(`the output would overwrite the input ${same}`);
}
