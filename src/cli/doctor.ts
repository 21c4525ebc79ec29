// What this machine can run, and whether the bench is there. It writes nothing, to a stream or anywhere else.
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readBasisFile } from '../calibration/index.js';
import { describeTimings } from '../compute/index.js';
import { type Config, describeBench, loadConfig } from '../config/index.js';
import { reasonOf } from '../errors.js';
import { Conventions, ENDING, nowUs, ROLES, Stream, streamDirectory } from '../hal/index.js';
import { surveyHost } from '../system/index.js';
import { timeWarmUp } from './bench/frame.js';
import { checkEngines } from './engine-checks.js';
import { type CommonOptions, printResult } from './output.js';

const RATE_MS = 500;
const RATE_TOLERANCE = 0.1;

async function surveyStream(path: string) {
  try {
    const stream = new Stream(path, 'inspect');
    const { version, location, shape, type, slices } = stream.header;
    const [count, sinceUs] = [stream.count(), nowUs()];
    await sleep(RATE_MS);
    const rateHz = Math.round((1e6 * (stream.count() - count)) / (nowUs() - sinceUs));
    stream.close();
    return {
      path,
      version,
      place: location < 0 ? 'host' : `GPU ${location}`,
      shape,
      slices,
      type: type.name.replace('Array', '').toLowerCase(),
      rateHz,
    };
  } catch (error) {
    return { path, problem: (error as Error).message };
  }
}

async function surveyBench(config: Config) {
  const { hardware } = config;
  if (hardware.backend !== 'streams') return { streams: [], problems: [] };
  const directory = streamDirectory(hardware.directory);
  const conventions = new Conventions(hardware, describeBench(config));
  const problems: string[] = [];
  for (const role of ROLES.filter((name) => hardware[name])) {
    try {
      conventions.open(role, 'inspect').close();
      // Opening for use writes nothing yet, and shows whether the permissions and the semaphores are there.
      if (role !== 'strehlStream') conventions.open(role).close();
    } catch (error) {
      problems.push((error as Error).message);
    }
  }
  try {
    const paths = readdirSync(directory)
      .filter((name) => name.endsWith(ENDING))
      .map((name) => join(directory, name));
    const streams = await Promise.all(paths.map(surveyStream));
    const rateHz = streams.find(({ path }) => path === conventions.pathOf('frameStream'))?.rateHz;
    const { frameRateHz } = config.bench;
    if (rateHz === 0) problems.push(`no frames come on ${hardware.frameStream}; start the camera`);
    else if (rateHz && Math.abs(rateHz - frameRateHz) > RATE_TOLERANCE * frameRateHz + 1000 / RATE_MS)
      problems.push(`frames come at ${rateHz} Hz, but bench.frameRateHz is ${frameRateHz}`);
    return { streams, problems };
  } catch (error) {
    return { streams: [], problems: [`cannot list ${directory}: ${reasonOf(error)}`] };
  }
}

function describeHost({ trainer, ...loop }: Awaited<ReturnType<typeof surveyHost>>): string[] {
  const hasOwnCore = loop.cores.length === 1 && !trainer.cores.includes(loop.cores[0]);
  const findings = {
    priority:
      loop.priority === 'realtime'
        ? 'real-time'
        : 'normal; real-time priority needs CAP_SYS_NICE, or an rtprio limit of 20',
    affinity: hasOwnCore
      ? `core ${loop.cores[0]}, which the other threads keep off`
      : 'no core of its own; that needs four cores, or loop.core',
    timers: `${loop.timerSlackNs ?? 'unknown'} ns of slack; a 1 ms tick is late by ${describeTimings(loop.lateness)}`,
    trainer:
      trainer.priority === 'background'
        ? 'runs only on time that no other thread wants'
        : 'competes with the loop; only Linux lets it step down',
    garbage: loop.collectsInSlack ? 'collected in the slack of frames' : 'collected whenever the runtime chooses',
    denormals:
      loop.flushesDenormals && trainer.flushesDenormals
        ? 'flushed to zero'
        : 'not flushed; that needs Linux on x86-64 or Arm64',
  };
  return Object.entries(findings).map(([name, finding]) => `  ${name.padEnd(11)}${finding}`);
}

export async function doctor(options: CommonOptions): Promise<void> {
  const config = loadConfig(options);
  const engines = await checkEngines();
  const { streams, problems } = await surveyBench(config);
  const scheduling = await surveyHost(config);
  const warmUp = await timeWarmUp(config);
  const wanted = [config.loop, config.training, config.simulator].map(({ engine }) => engine.name);
  const all = [
    ...engines.flatMap(({ name, problem }) => (problem && wanted.includes(name) ? problem : [])),
    ...problems,
    ...(config.calibration.basis === 'file'
      ? await readBasisFile(config.calibration, describeBench(config).mirror).then(
          () => [],
          (error: Error) => [error.message],
        )
      : []),
  ];
  const lines = [
    'Engines',
    ...engines.map(({ name, problem }) => `  ${name.padEnd(11)}${problem ?? 'works'}`),
    'The loop',
    ...describeHost(scheduling),
    `  ${'warm-up'.padEnd(11)}a new policy's first run takes ${warmUp.firstUs} µs and later ones ${warmUp.laterUs} µs; the first is spent in a frame's slack`,
    ...(streams.length > 0 ? ['Streams'] : []),
    ...streams.map(
      (stream) =>
        `  ${stream.problem ?? `${stream.path}: version ${stream.version}, ${stream.place}, ${stream.shape.join(' × ')} ${stream.type}, ${stream.rateHz} Hz`}`,
    ),
    ...(all.length > 0
      ? ['Problems', ...all.map((problem) => `  ${problem}`)]
      : ['Nothing stands in the way of these settings.']),
  ];
  printResult(
    options,
    { engines, scheduling: { ...scheduling, warmUp }, streams, problems: all },
    lines.map((line) => line.replaceAll(/\p{Cc}/gu, '\uFFFD')).join('\n'),
  );
  if (all.length > 0) process.exitCode = 1;
}
