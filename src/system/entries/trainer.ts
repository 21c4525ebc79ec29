// Entry point of the trainer's thread.
import { answerCalls, startData, takeRole } from '../../threads/index.js';
import { Trainer, type TrainerOptions } from '../../trainer/index.js';

const options = startData.options as TrainerOptions;
takeRole('trainer', options.bench.clock);
answerCalls(new Trainer(options));
