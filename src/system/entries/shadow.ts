// Entry point of the thread on which a policy shadows the loop.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Calibration } from '../../calibration/index.js';
import { FrameEngine, type FrameEngineSettings } from '../../compute/index.js';
import { type BenchDescription, Ring, type SharedRing } from '../../hal/index.js';
import type { Policy } from '../../learning/index.js';
import { ShadowRunner, type ShadowScore, type SharedTelemetry, Telemetry } from '../../rtc/index.js';
import { answerCalls, startData, takeRole } from '../../threads/index.js';

export interface ShadowOptions {
  policy: Policy;
  calibration: Calibration;
  bench: BenchDescription;
  engine: FrameEngineSettings;
  telemetry: SharedTelemetry;
  actions: SharedRing<'frame', 'action'>;
}

export interface ShadowEvents {
  scored(score: ShadowScore): void;
}

const POLL_MS = 20;
// A shadow that cannot keep up judges stretches of this many frames.
const LONGEST_BACKLOG = 500;

const { policy, calibration, bench, ...options } = startData.options as ShadowOptions;
takeRole('trainer', bench.clock);
let isStopped = false;
const main = answerCalls<ShadowEvents>({}, () => {
  isStopped = true;
  return running;
});

async function follow(): Promise<void> {
  const shadow = await ShadowRunner.create({ policy }, calibration, bench, new FrameEngine(options.engine));
  const [telemetry, actions] = [new Telemetry(options.telemetry), new Ring(options.actions)];
  const record = telemetry.blank();
  for (let index = telemetry.records.count; !isStopped; await sleep(POLL_MS)) {
    const { count } = telemetry.records;
    for (index = Math.max(index, count - LONGEST_BACKLOG); index < count && !isStopped; index++) {
      const action = telemetry.read(index, record) && (await shadow.follow(record));
      if (action) actions.write({ frame: record.frame, action });
    }
    void main.scored.asEvent(shadow.score);
  }
}
const running = follow();
