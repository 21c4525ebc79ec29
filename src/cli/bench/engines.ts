// The three benchmarks of arithmetic on every engine that works, one process at a time.
import { checkEngines, inOwnProcess } from '../engine-checks.js';
import { type CommonOptions, printResult } from '../output.js';

interface Figures {
  frame: { p50Us: number; p99Us: number };
  update: { ms: number };
  sim: { framesPerS: number };
}

export async function benchEngines(options: CommonOptions): Promise<void> {
  const results: object[] = [];
  const lines: string[] = [];
  for (const { name, problem } of await checkEngines()) {
    const set = [
      ...(options.set ?? []),
      ...['loop', 'training', 'simulator'].map((user) => `${user}.engine.name=${name}`),
    ];
    const args = [
      '--json',
      '--preset',
      options.preset!,
      ...(options.config ? ['--config', options.config] : []),
      ...set.flatMap((setting) => ['--set', setting]),
    ];
    const measure = async <Name extends keyof Figures>(benchmark: Name): Promise<Figures[Name]> =>
      (JSON.parse(await inOwnProcess('main', ['bench', benchmark, ...args])) as Figures)[benchmark];
    const figures = problem
      ? undefined
      : { frame: await measure('frame'), update: await measure('update'), sim: await measure('sim') };
    results.push({ name, problem, ...figures });
    const text =
      figures &&
      `frame ${figures.frame.p50Us} µs, update ${figures.update.ms.toFixed(0)} ms, simulator ${figures.sim.framesPerS.toFixed(1)} frames/s`;
    lines.push(`${name.padEnd(11)}${text ?? problem}`);
  }
  printResult(options, { engines: results }, lines.join('\n'));
}
