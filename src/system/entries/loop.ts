// Entry point of the loop's thread.
import { FrameEngine, type FrameEngineSettings } from '../../compute/index.js';
import {
  type BenchState,
  Custody,
  Interlock,
  LoopControl,
  type LoopControlOptions,
  type LoopState,
  type SharedCustody,
  type Verdict,
} from '../../rtc/index.js';
import { answerCalls, collectorInSlack, ownThread, type Scheduling, startData, takeRole } from '../../threads/index.js';
import { type BenchLink, connect } from '../connect.js';

export interface LoopOptions extends Pick<
  LoopControlOptions,
  'telemetry' | 'guard' | 'supervision' | 'flat' | 'openings'
> {
  link: BenchLink;
  firstFrame: number;
  benchState: BenchState;
  custody: SharedCustody;
  engine: FrameEngineSettings;
  core: number | undefined;
}

export interface LoopEvents {
  scheduled(scheduling: Scheduling, thread: number): void;
  stateChanged(state: LoopState): void;
  benchChanged(state: BenchState): void;
  judged(verdict: Verdict, frame: number): void;
}

const { link, firstFrame, benchState, custody, engine, core, ...options } = startData.options as LoopOptions;
const bench = await connect(link, firstFrame);
const interlock = new Interlock(
  bench,
  benchState,
  new Custody(custody),
  (state) => void main.benchChanged.asEvent(state),
);
// If this thread dies of an error, its successor must still be able to open the camera.
process.on('uncaughtExceptionMonitor', () => bench.camera.close?.());
const control = new LoopControl({
  ...options,
  bench,
  interlock,
  engine: new FrameEngine(engine),
  onSlack: link.description.clock === 'realtime' ? collectorInSlack() : undefined,
  onVerdict: (verdict, frame) => void main.judged.asEvent(verdict, frame),
  onState: (state) => void main.stateChanged.asEvent(state),
});
const main = answerCalls<LoopEvents>(control, () => {
  control.stop();
  return running;
});
takeRole('loop', link.description.clock, core, (scheduling) => void main.scheduled.asEvent(scheduling, ownThread()));
const running = control.run();
