// Entry point of the trainer's thread.
import { Trainer, type TrainerOptions } from '../../rtc/index.js';
import { answerCalls, startData } from './inside.js';
import { takeRole } from './roles.js';

const options = startData.options as TrainerOptions;
takeRole('trainer', options.bench.clock);
answerCalls(new Trainer(options));
