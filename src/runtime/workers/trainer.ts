// Entry point of the trainer's thread.
import { Trainer, type TrainerOptions } from '../../rtc/index.js';
import { answerCalls, startData } from './inside.js';
import { scheduleInBackground } from './scheduling.js';

const options = startData.options as TrainerOptions;
if (options.bench.clock === 'realtime') scheduleInBackground();
answerCalls(new Trainer(options));
