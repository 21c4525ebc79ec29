// When each setting may be changed. The longest key or section that matches decides.
import { mapValues } from '../compute/index.js';
import { controllerSettings } from '../controllers/index.js';

export type Timing = 'live' | 'open loop' | 'start-up';

const TIMINGS: Partial<Record<string, Timing>> = {
  ...mapValues(controllerSettings, (): Timing => 'live'),
  guard: 'live',
  supervision: 'live',
  store: 'live',
  training: 'live',
  'training.engine': 'start-up',
  'training.episodeFrames': 'start-up',
  'training.replayEpisodes': 'start-up',
  'simulator.sky': 'live',
  'simulator.sky.layers': 'start-up',
  'simulator.sky.outerScaleM': 'start-up',
  'simulator.sky.boilingShare': 'start-up',
  'simulator.flexurePitches': 'live',
  'simulator.mirrorShiftPitches': 'live',
  'simulator.mirrorRotationDeg': 'live',
  'simulator.mirrorScale': 'live',
  'simulator.deadActuators': 'live',
  'simulator.extraDelayFrames': 'live',
  'simulator.vibrations': 'live',
  'simulator.errors.telescopeNm': 'live',
  'simulator.errors.sensorNm': 'live',
  'simulator.errors.scienceNm': 'live',
  'simulator.sensor.modulation': 'live',
  'simulator.sensor.modulationPoints': 'live',
  'simulator.sensor.zeroPoint': 'live',
  'simulator.sensor.photonNoise': 'live',
  'simulator.sensor.biasElectrons': 'live',
  'simulator.sensor.readNoiseElectrons': 'live',
  'simulator.sensor.darkElectronsPerS': 'live',
  'simulator.sensor.saturationElectrons': 'live',
  'simulator.fault': 'live',
  calibration: 'open loop',
  'calibration.basisFile': 'start-up',
  bootstrap: 'open loop',
  twin: 'open loop',
  policy: 'open loop',
  objective: 'open loop',
  'reconstructor.filters': 'open loop',
};

export function timingOf(key: string): Timing {
  return TIMINGS[key] ?? (key.includes('.') ? timingOf(key.slice(0, key.lastIndexOf('.'))) : 'start-up');
}
