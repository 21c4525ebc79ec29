// Entry point of the loop's thread.
import { Engine, type EngineSettings } from '../../compute/index.js';
import {
  LoopControl,
  type LoopState,
  type SharedTelemetry,
  type SupervisionSettings,
  type Verdict,
} from '../../rtc/index.js';
import { connectToSimulator, type SimulatorLink } from '../../sim-backend/index.js';
import { answerCalls, startData } from './inside.js';
import { scheduleOnTime, type Scheduling } from './scheduling.js';

export interface LoopOptions {
  link: SimulatorLink;
  telemetry: SharedTelemetry;
  engine: EngineSettings;
  supervision: SupervisionSettings;
  openings: Int32Array;
}

export interface LoopEvents {
  started(scheduling: Scheduling): void;
  stateChanged(state: LoopState): void;
  judged(verdict: Verdict, frame: number): void;
}

const PRIORITY = 20;

const { link, telemetry, engine, supervision, openings } = startData.options as LoopOptions;
const control = new LoopControl({
  bench: connectToSimulator(link),
  telemetry,
  engine: new Engine(engine),
  supervision,
  openings,
  onVerdict: (verdict, frame) => void main.judged.asEvent(verdict, frame),
  onState: (state) => void main.stateChanged.asEvent(state),
});
const main = answerCalls<LoopEvents>(control, () => {
  control.stop();
  return running;
});
void main.started.asEvent(link.description.clock === 'realtime' ? scheduleOnTime(PRIORITY) : 'normal');
const running = control.run();
