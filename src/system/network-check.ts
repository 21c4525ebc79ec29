// Runs a user's network before it may drive the mirror. That takes a process, since a thread that hangs cannot be ended.
import { type ChildProcess, fork } from 'node:child_process';
import pLimit from 'p-limit';
import { InputError } from '../errors.js';
import type { BenchDescription } from '../hal/index.js';
import type { Policy } from '../learning/index.js';
import { buildPolicy } from '../rtc/index.js';
import { entryOf } from '../threads/index.js';
import type { CheckRequest, CheckResult } from './entries/network-check.js';
import type { Needs } from './system.js';

const ANSWER_SECONDS = 30;
// Starting a process holds up the loop too, so one serves all the offers of a trainer.
const IDLE_MS = 60_000;

const inTurn = pLimit(1);
let checker: { child: ChildProcess; idle?: NodeJS.Timeout } | undefined;

function dismiss(): void {
  checker?.child.kill('SIGKILL');
  clearTimeout(checker?.idle);
  checker = undefined;
}
process.on('exit', dismiss);

function start(): ChildProcess {
  const child = fork(entryOf('network-check'), { serialization: 'advanced', execArgv: [], stdio: 'ignore' });
  child.unref();
  child.channel?.unref();
  const forget = (): void => (child === checker?.child ? dismiss() : undefined);
  return child.on('error', forget).on('exit', forget);
}

async function ask(request: CheckRequest): Promise<CheckResult> {
  const own = (checker ??= { child: start() });
  const { promise, resolve, reject } = Promise.withResolvers<CheckResult>();
  const ended = (code: number | null, signal: string | null): void =>
    resolve({ problem: `it ended the process that tried it (${signal ?? code})` });
  const timer = setTimeout(resolve, 1000 * ANSWER_SECONDS, { problem: `it gave no result in ${ANSWER_SECONDS} s` });
  clearTimeout(own.idle);
  own.child
    .on('message', resolve)
    .on('exit', ended)
    .on('error', reject)
    .send(request, () => undefined);
  const result = await promise.finally(() => {
    clearTimeout(timer);
    own.child.off('message', resolve).off('exit', ended).off('error', reject);
  });
  if ('problem' in result) dismiss();
  else own.idle = setTimeout(dismiss, IDLE_MS).unref();
  return result;
}

export const frameBudgetUs = ({ clock, frameRateHz }: BenchDescription): number =>
  clock === 'realtime' ? 1e6 / frameRateHz : Infinity;

/** Gives the µs of a whole frame. Refuses one that cannot be loaded, gives values that are not finite, or takes over `mostUs`. */
export async function checkNetwork(
  policy: Policy,
  { config, bench, calibration }: Needs<'config' | 'bench' | 'calibration'>,
  mostUs = frameBudgetUs(bench),
): Promise<number> {
  const { engine } = config.loop;
  const result = await inTurn(ask, { build: buildPolicy(policy, calibration!, bench, engine), bench, engine });
  if ('problem' in result) throw new InputError(`the policy was refused: ${result.problem}`);
  if (result.frameUs <= mostUs) return Math.round(result.frameUs);
  throw new InputError(
    `the policy was refused: it is too slow, since a frame takes ${result.frameUs.toFixed(0)} µs with its reconstruction, and this bench has ${mostUs.toFixed(0)} µs`,
  );
}
