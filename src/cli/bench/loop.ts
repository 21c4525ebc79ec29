// The served system without its sockets, measured over every frame.
import { setTimeout as sleep } from 'node:timers/promises';
import { describeTimings, mean, Timings } from '../../compute/index.js';
import { loadConfig } from '../../config/index.js';
import { Service } from '../../service/index.js';
import { Store } from '../../store/index.js';
import { EmptyLoop } from '../../system/index.js';
import { createLog } from '../log.js';
import { type CommonOptions, interruption, printResult } from '../output.js';
import { ProgressBar } from '../progress.js';
import { missedBetween } from './missed.js';

// The span of the Strehl ratio in the status, at 1 kHz.
const SAMPLE_MS = 500;

const percent = (share: number): string => `${(100 * share).toFixed(3)}%`;

async function measure(service: Service, emptyLoop: EmptyLoop, seconds: number, tick: (fraction: number) => void) {
  const [latency, compute] = [new Timings(), new Timings()];
  const strehls: number[] = [];
  const ticking = emptyLoop.run(service.context.system.bench.frameRateHz, seconds);
  const before = service.status();
  const startMs = performance.now();
  service.monitor.on('frame', (timing) => {
    latency.add(timing.latencyUs);
    compute.add(timing.computeUs);
  });
  const elapsedS = (): number => (performance.now() - startMs) / 1000;
  while (elapsedS() < seconds) {
    await sleep(SAMPLE_MS);
    strehls.push(service.status().strehl ?? NaN);
    tick(Math.min(1, elapsedS() / seconds));
  }
  const [after, measuredS] = [service.status(), elapsedS()];
  const [missed, empty] = [missedBetween(before, after), await ticking];
  const numbers = {
    seconds: measuredS,
    framesPerS: (after.frame - before.frame) / measuredS,
    missedShare: missed.all,
    loopMissedShare: missed.loop,
    slippedShare: missed.slipped,
    emptyLoopMissedShare: empty.missedShare,
    emptyLoopNice: empty.nice,
    swaps: after.training.swaps - before.training.swaps,
    strehl: mean(strehls),
    scheduling: after.scheduling,
  };
  const text = [
    `${numbers.framesPerS.toFixed(1)} frames/s, at ${numbers.scheduling} priority`,
    `${percent(missed.all)} missed: ${percent(missed.loop)} by the loop, and ${percent(missed.slipped)} that the simulator never made`,
    `an empty loop beside it missed ${percent(empty.missedShare)}`,
    `Strehl ratio ${numbers.strehl.toFixed(3)}, ${numbers.swaps} policy swaps`,
    `latency: ${describeTimings(latency.quantiles())}`,
    `compute: ${describeTimings(compute.quantiles())}`,
  ];
  return { loop: { ...numbers, latency: latency.quantiles(), compute: compute.quantiles() }, text: text.join('\n') };
}

export async function benchLoop(options: CommonOptions & { seconds: number }): Promise<void> {
  const signal = interruption();
  const bar = new ProgressBar();
  const [config, store] = [loadConfig(options), new Store(options.data)];
  store.claimForServer();
  const service = new Service(config, store, createLog());
  await using emptyLoop = new EmptyLoop();
  service.context.events.on('event', (event) => bar.follow(event));
  signal.addEventListener('abort', () => void service.loopService.open());
  try {
    await service.start();
    await service.loopService.close();
    const secondsToClose = performance.now() / 1000;
    const { loop, text } = await measure(service, emptyLoop, options.seconds, (fraction) => {
      signal.throwIfAborted();
      bar.report('measuring', fraction);
    });
    printResult(
      options,
      { loop: { secondsToClose, ...loop } },
      `closed ${secondsToClose.toFixed(1)} s after the start\n${text}`,
    );
  } finally {
    bar.finish();
    await service.stop();
  }
}
