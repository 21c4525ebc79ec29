// A linear predictive controller that learns while it drives: learning/self-tuning.ts.
import * as tf from '@tensorflow/tfjs';
import { z } from 'zod';
import type { Calibration } from '../calibration/index.js';
import { chain, convolve, defineProgram, type Program, rowsOf } from '../compute/index.js';
import { leak, MAX_HISTORY, momentsProgram, SelfTuner } from '../learning/index.js';
import { modalStages, Modes } from '../optics/index.js';
import { defineController } from './controller.js';
import { integratorGain } from './integrator.js';

// On taking over, its lags start from so many of the loop's last frames.
const CATCH_UP_FRAMES = MAX_HISTORY / 2;
// Of any actuator in one frame. A larger action is scaled down as a whole, which keeps it within the modes.
const MOST_STEP_NM = 400;
const SLOPES = [
  [0, -1, 0, 0, 0, 0, 0, 1, 0],
  [0, 0, 0, -1, 0, 1, 0, 0, 0],
];

export const regularisation = z.number().min(1e-4).max(100);

export const predictorSettings = z
  .strictObject({
    gain: integratorGain
      .default(0.6)
      .describe(
        'Gain of the integrator that it starts as, for a delay of 2 frames and less for a longer one. A change starts it anew.',
      ),
    leak: leak.default(0.95).describe('Share of the last command that is kept. It learns to make up for the rest.'),
    regularisation: regularisation
      .default(0.002)
      .describe("How strongly it is drawn towards that integrator, as a share of each input's power."),
    memoryFrames: z.int().min(200).max(1e6).default(3000).describe('Frames over which it forgets.'),
  })
  .prefault({});

/** One frame's series by mode, in the order of learning/predictive-filter.ts. */
export function seriesProgram({ basis, bundle }: Calibration): Program<'observation' | 'action', 'series'> {
  const plane = [1, 1, basis.actuatorsAcross, basis.actuatorsAcross];
  return defineProgram({ observation: plane, action: plane }, (newest) => {
    const [driven, filters] = [tf.tensor(Float32Array.from(bundle.driven), plane), tf.tensor(SLOPES, [2, 9])];
    const across = (image: tf.Tensor): tf.Tensor => convolve(image, tf.reshape(filters, [2, 1, 3, 3]));
    const images = [newest.observation, newest.action].map((image) => tf.mul(image, driven));
    // At the rim an actuator stands in for its missing neighbour.
    const slopes = images.map((image) => tf.sub(across(image), tf.mul(image, across(driven))));
    return { series: new Modes(basis).analyse(tf.concat([...images, ...slopes], 1)) };
  });
}

function limitStep(action: Float32Array, limit: number): Float32Array {
  let peak = 0;
  for (let cell = 0; cell < action.length; cell++) peak = Math.max(peak, Math.abs(action[cell]));
  return peak > limit ? action.map((step) => (step * limit) / peak) : action;
}

export const predictor = defineController({
  settings: predictorSettings,
  needsKnownDelay: true,
  programs: (calibration) => ({
    series: seriesProgram(calibration),
    moments: momentsProgram(calibration.basis.count),
    step: chain([modalStages(calibration.basis).synthesis], { action: 'projected' }),
  }),
  create(settings, programs, loop) {
    const { delayFrames } = loop.bench;
    // An integrator's limit of stability falls with the delay.
    const tuning = { ...settings, delayFrames, gain: settings.gain * Math.min(1, 2 / delayFrames) };
    const tuner = loop.kept(() => new SelfTuner(loop.modes, programs.moments, tuning));
    tuner.retune(tuning);
    const coefficients = new Float32Array(loop.modes);
    let [hasActed, isBehind] = [false, true];
    return {
      leak: settings.leak,
      makesUpForLeak: true,
      seeksLock: true,
      async act(observed) {
        tuner.act(observed.coefficients, coefficients);
        hasActed = true;
        const { action } = await programs.step.run({ coefficients });
        return limitStep(action, MOST_STEP_NM / loop.bench.mirror.unitNm);
      },
      async prepareNext(history) {
        const { pastObservations, pastActions } = history.newest(isBehind ? CATCH_UP_FRAMES : 1);
        const [observations, actions] = [pastObservations, pastActions].map((past) =>
          rowsOf(past, loop.correction.length),
        );
        for (const [frame, action] of actions.entries()) {
          const { series } = await programs.series.run({ observation: observations[frame], action });
          if (hasActed) await tuner.learn(series);
          else tuner.follow(series);
        }
        hasActed = isBehind = false;
      },
      restart: () => void ([hasActed, isBehind] = [false, true]),
      startOver: () => tuner.forget(),
    };
  },
});
