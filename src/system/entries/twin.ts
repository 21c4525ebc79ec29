// Entry point of the thread that runs a bench's twin.
import { answerCalls, startData, takeRole } from '../../threads/index.js';
import { TwinTrainer, type TwinTrainerOptions } from '../../twin/index.js';

const options = startData.options as TwinTrainerOptions;
takeRole('trainer', options.bench.clock);
answerCalls(new TwinTrainer(options));
