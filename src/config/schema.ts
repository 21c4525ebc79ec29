// The whole configuration. Each folder owns the schema of its own section.
import { z } from 'zod';
import { calibrationSettings } from '../calibration/index.js';
import { controllerSettings } from '../controllers/index.js';
import { benchSettings, hardwareSettings, mirrorSettings } from '../hal/index.js';
import { objectiveSettings, policySettings, reconstructorSettings, trainingSettings } from '../learning/index.js';
import { firstStageSettings } from '../optics/index.js';
import { guardSettings, loopSettings, supervisionSettings } from '../rtc/index.js';
import { simulatorSettings } from '../sim-backend/index.js';
import { twinSettings } from '../twin/index.js';
import { bootstrapSettings, po4aoSettings } from './bootstrap-settings.js';
import { experimentSettings } from './experiment-settings.js';
import { storeSettings } from './store-settings.js';

export const configSchema = z.strictObject({
  seed: z.int().min(0).default(1).describe('Seeds the simulated sky and noise, the bootstrap and the training.'),
  bench: benchSettings,
  mirror: mirrorSettings,
  hardware: hardwareSettings,
  firstStage: firstStageSettings,
  simulator: simulatorSettings,
  loop: loopSettings,
  guard: guardSettings,
  calibration: calibrationSettings,
  ...controllerSettings,
  reconstructor: reconstructorSettings,
  policy: policySettings,
  objective: objectiveSettings,
  bootstrap: bootstrapSettings,
  twin: twinSettings,
  po4ao: po4aoSettings,
  training: trainingSettings,
  supervision: supervisionSettings,
  store: storeSettings,
  experiment: experimentSettings,
});

export type Config = z.infer<typeof configSchema>;

/** Without what only an experiment may know: how the simulated bench and its sky really are. */
export type KnownConfig = Omit<Config, 'simulator' | 'experiment'>;
