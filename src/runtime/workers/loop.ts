// Entry point of the loop's thread.
import { Engine, type EngineSettings } from '../../compute/index.js';
import { LoopControl, type LoopControlOptions, type LoopState, type Verdict } from '../../rtc/index.js';
import { connectToSimulator, type SimulatorLink } from '../../sim-backend/index.js';
import { collectorInSlack } from './garbage.js';
import { answerCalls, startData } from './inside.js';
import { scheduleOnTime, type Scheduling } from './scheduling.js';

export interface LoopOptions extends Pick<
  LoopControlOptions,
  'telemetry' | 'guard' | 'supervision' | 'flat' | 'openings'
> {
  link: SimulatorLink;
  engine: EngineSettings;
}

export interface LoopEvents {
  started(scheduling: Scheduling): void;
  stateChanged(state: LoopState): void;
  judged(verdict: Verdict, frame: number): void;
}

const PRIORITY = 20;

const { link, engine, ...options } = startData.options as LoopOptions;
const control = new LoopControl({
  ...options,
  bench: connectToSimulator(link),
  engine: new Engine(engine),
  onSlack: link.description.clock === 'realtime' ? collectorInSlack() : undefined,
  onVerdict: (verdict, frame) => void main.judged.asEvent(verdict, frame),
  onState: (state) => void main.stateChanged.asEvent(state),
});
const main = answerCalls<LoopEvents>(control, () => {
  control.stop();
  return running;
});
void main.started.asEvent(link.description.clock === 'realtime' ? scheduleOnTime(PRIORITY) : 'normal');
const running = control.run();
