// Entry point of the thread that does a procedure's slow arithmetic, so that the server stays responsive.
import { Numerics, type NumericsOptions } from '../procedures/numerics.js';
import { answerCalls, startData } from './inside.js';
import { flushDenormals } from './denormals.js';

flushDenormals();
answerCalls(new Numerics(startData.options as NumericsOptions));
