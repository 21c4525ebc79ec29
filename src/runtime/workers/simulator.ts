// Entry point of the simulator's thread.
import { type SimulatedBenchSettings, Simulator, SimulatorClock, type SimulatorLink } from '../../sim-backend/index.js';
import { answerCalls, startData } from './inside.js';
import { scheduleOnTime } from './scheduling.js';

export interface SimulatorOptions {
  settings: SimulatedBenchSettings;
  link: SimulatorLink;
}

const PRIORITY = 10;

const { settings, link } = startData.options as SimulatorOptions;
const clock = new SimulatorClock(await Simulator.create(settings), link);
if (settings.bench.clock === 'realtime') scheduleOnTime(PRIORITY);
const running = clock.run();
answerCalls(clock, () => {
  clock.stop();
  return running;
});
