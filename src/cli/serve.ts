import { once } from 'node:events';
import { loadConfig } from '../config/index.js';
import { Refusal } from '../errors.js';
import { listen, type Server } from '../server/index.js';
import { Service } from '../service/index.js';
import { Store } from '../store/index.js';
import { endProcessNow } from '../threads/index.js';
import { createLog } from './log.js';
import { type CommonOptions, interruption, printResult } from './output.js';
import { neverWaitFor } from './patient-output.js';
import { ProgressBar } from './progress.js';
import { findOrCreateToken } from './token.js';

// For the last lines of the log, once all else has ended.
const LAST_WORDS_MS = 1000;

export async function serve(options: CommonOptions & { host: string; port: number }): Promise<void> {
  const interrupted = once(interruption(), 'abort');
  const config = loadConfig(options);
  const store = new Store(options.data);
  store.claimForServer();
  const token = findOrCreateToken(options.data);
  const log = createLog();
  for (const stream of [process.stdout, process.stderr])
    neverWaitFor(stream, (lines) => log.warn(`${lines} lines are missing here, because the log could not be written`));
  const bar = new ProgressBar();
  const service = new Service(config, store, log);
  service.context.events.on('event', (event) => bar.follow(event));
  const { loop } = service.context;
  process.on('SIGTSTP', () => void loop.open().then(() => process.kill(process.pid, 'SIGSTOP')));

  let server: Server | undefined;
  try {
    server = await listen(service, { ...options, token });
    printResult(options, { url: server.url }, `Listening on ${server.url}. Try \`npx pclb ctl status\`; Ctrl-C stops.`);
    // A fragment is not sent to the server, and a terminal is not a log.
    if (process.stdout.isTTY && !options.json)
      process.stdout.write(`Console: ${server.url}/#token=${encodeURIComponent(token)}\n`);
    // An operator who opens the loop meanwhile takes over.
    const startFailed = new Promise<Error>((resolve) => {
      service
        .start()
        .catch((error: Error) => (error instanceof Refusal ? log.warn(`start-up: ${error.message}`) : resolve(error)));
    });
    const ending = await Promise.race([interrupted, service.context.system.died, startFailed]);
    if (ending instanceof Error) throw ending;
  } finally {
    bar.finish();
    await service.stop();
    await server?.close();
    // Node itself would wait for a terminal that has been stopped, and abort over one that has been closed.
    const end = (): void => endProcessNow(Number(process.exitCode ?? 0));
    process.once('exit', end);
    setTimeout(end, LAST_WORDS_MS).unref();
  }
  if (loop.flatProblem) throw new Error(`stopped, and the mirror is not at its flat: ${loop.flatProblem}`);
  log.info(
    loop.mirror === 'flat'
      ? 'stopped, with the mirror flat'
      : 'stopped; the mirror was not being driven, and keeps its shape',
  );
}
