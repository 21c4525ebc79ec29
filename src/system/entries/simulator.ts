// Entry point of the simulator's thread.
import { Engine, type RecordedProgram } from '../../compute/index.js';
import { type BenchDescription, Conventions, type HardwareSettings } from '../../hal/index.js';
import {
  type SimulatedBenchSettings,
  Simulator,
  SimulatorClock,
  type SimulatorLink,
  StreamRelay,
} from '../../sim-backend/index.js';
import { answerCalls, collectorInSlack, startData, takeRole } from '../../threads/index.js';

export interface SimulatorOptions {
  settings: SimulatedBenchSettings;
  link: SimulatorLink;
  /** Given when it is to be served as streams. */
  served?: {
    hardware: HardwareSettings;
    bench: BenchDescription;
    reconstructor?: RecordedProgram<'pixels', 'observation'>;
  };
}

const { settings, link, served } = startData.options as SimulatorOptions;
const simulator = await Simulator.create(settings);
const reconstructor = served?.reconstructor && (await new Engine().load(served.reconstructor));
const relay = served && new StreamRelay(new Conventions(served.hardware, served.bench), link, reconstructor);
const clock = new SimulatorClock(simulator, link, collectorInSlack(), relay);
takeRole('simulator', settings.bench.clock);
const running = clock.run().finally(() => relay?.close());
answerCalls(clock, () => {
  clock.stop();
  return running;
});
