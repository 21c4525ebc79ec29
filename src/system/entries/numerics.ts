// Entry point of the thread that does a procedure's slow arithmetic, so that the server stays responsive.
import { answerCalls, flushDenormals, startData } from '../../threads/index.js';
import { Numerics, type NumericsOptions } from '../numerics.js';

flushDenormals();
answerCalls(new Numerics(startData.options as NumericsOptions));
