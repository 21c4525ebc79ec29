import { once } from 'node:events';
import { loadConfig } from '../config/index.js';
import { startEmulator } from '../experiments/index.js';
import { Store } from '../store/index.js';
import { type CommonOptions, interruption, printResult } from './output.js';
import { ProgressBar } from './progress.js';

export async function emulate(options: CommonOptions): Promise<void> {
  const [signal, bar] = [interruption(), new ProgressBar()];
  const interrupted = once(signal, 'abort');
  const operation = { signal, report: bar.report.bind(bar) };
  const emulator = await startEmulator(loadConfig(options), new Store(options.data), operation).finally(() =>
    bar.finish(),
  );
  printResult(options, { streams: emulator.paths }, `Serving ${emulator.paths.join(', ')}. Ctrl-C stops.`);
  const ending = await Promise.race([interrupted, emulator.died]);
  await emulator.stop();
  if (ending instanceof Error) throw ending;
}
