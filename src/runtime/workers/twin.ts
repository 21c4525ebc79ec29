// Entry point of the thread that runs a bench's twin.
import { Tutor, type TutorOptions } from '../../twin/index.js';
import { answerCalls, startData } from './inside.js';
import { takeRole } from './roles.js';

const options = startData.options as TutorOptions;
takeRole('trainer', options.bench.clock);
answerCalls(new Tutor(options));
