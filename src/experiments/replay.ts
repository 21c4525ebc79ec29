// Runs a controller over a recording, as a shadow of the one that drove the mirror.
import { existsSync } from 'node:fs';
import { calibratedBench } from '../calibration/index.js';
import { FrameEngine } from '../compute/index.js';
import { type Config, describeBench } from '../config/index.js';
import { choiceFrom, requireFit, SELECTABLE } from '../controllers/index.js';
import { InputError } from '../errors.js';
import { type Operation, progressOf } from '../procedures/index.js';
import { models, type RecordedStream } from '../protocol/index.js';
import { ShadowRunner, type ShadowScore } from '../rtc/index.js';
import { Calibrations, Policies, readPolicyFile, Recording, Recordings, type Store } from '../store/index.js';
import { checkNetwork } from '../system/index.js';

/** Each is a stored id or a file. In place of a policy, any other controller can be named; the default is the integrator. */
export interface Replay {
  recording: string;
  policy?: string;
}

export interface Replayed {
  score: ShadowScore;
  shape: number[];
  /** For each recorded frame; undefined while the controller's history is filling. */
  actions: AsyncGenerator<Float32Array | undefined>;
}

const SAME_BENCH = '; give the --preset, --config and --data of the server that recorded it';

const isStoredId = (name: string): boolean => models.id.safeParse(name).success && !existsSync(name);

/** The score is complete once the actions have been taken. */
export async function replay(named: Replay, config: Config, store: Store, operation: Operation): Promise<Replayed> {
  const bench = describeBench(config);
  const recording = await (isStoredId(named.recording)
    ? new Recordings(store).open(named.recording)
    : Recording.open([named.recording]));
  const has = (stream: RecordedStream): boolean => recording.streams.includes(stream);
  const calibrationId = models.id.safeParse(recording.header.CALIB).data;
  if (!calibrationId || !has('correction') || !(has('sensor') || has('observation'))) {
    throw new InputError(
      `recording ${named.recording} needs a calibration, the stream correction, and sensor or observation`,
    );
  }
  const { RATE_HZ, DELAY } = recording.header;
  if (RATE_HZ !== bench.frameRateHz || DELAY !== bench.delayFrames)
    throw new InputError(`it was recorded at ${RATE_HZ} Hz with delay ${DELAY}, unlike this bench${SAME_BENCH}`);
  const calibration = await new Calibrations(store, bench)
    .load(calibrationId)
    .catch((error: Error) => Promise.reject(new InputError(error.message + SAME_BENCH)));
  const { policy: name = 'integrator' } = named;
  const calibrated = { config, calibration, bench: calibratedBench(bench, calibration.bundle) };
  const policy = SELECTABLE.includes(name)
    ? undefined
    : await (isStoredId(name) ? new Policies(store).load(name) : readPolicyFile(name, calibrated, new Policies(store)));
  if (policy) requireFit(policy, calibrated);
  if (policy && 'model' in policy) await checkNetwork(policy, calibrated, Infinity);
  const role = policy ? { policy } : { choice: choiceFrom(config, name, 'linear') };
  const shadow = await ShadowRunner.create(role, calibration, bench, new FrameEngine(config.loop.engine));

  async function* actions(): Replayed['actions'] {
    const advance = progressOf(operation, 'replay', recording.frames);
    const streams = (['correction', 'sensor', 'setpoint', 'observation'] as const).map((name) =>
      has(name) && !(name === 'observation' && has('sensor')) ? recording.arrays(name) : undefined,
    );
    for await (const { FRAME, STREAK } of recording.rows()) {
      const [correction, pixels, setpoint, observation] = streams.map((stream) => stream?.next().value as Float32Array);
      const [frame, streak] = [FRAME, STREAK].map(Number);
      yield await shadow.follow({ frame, streak, correction, pixels, setpoint, observation });
      advance(1);
    }
  }
  return {
    get score() {
      return shadow.score;
    },
    shape: [recording.frames, ...recording.shapeOf('correction')],
    actions: actions(),
  };
}
