// The original PO4AO's first data: an integrator on the sky, with exploration noise that dies away.
import type { Choice } from '../../rtc/index.js';
import type { Rig } from '../rig.js';
import { cosineRates, effortOf, type Pretrained, teacher } from './curriculum.js';
import { type Operation, progressOf } from './operation.js';

/** If the rig has a policy with a learned reconstructor, the integrator and the new policy both see through it. */
export async function warmUpWithIntegrator(rig: Rig, operation: Operation): Promise<Pretrained> {
  const { config } = rig;
  const {
    episodes,
    episodeFrames: frames,
    gain,
    noise: firstNoise,
    noiseKind,
    dynamicsSteps,
    policySteps,
    learningRate,
  } = config.po4ao;
  const episodeEffort = frames * effortOf('frame', config);
  const effort =
    episodes * episodeEffort + dynamicsSteps * effortOf('dynamics', config) + policySteps * effortOf('policy', config);
  const advance = progressOf(operation, 'warm-up', effort);
  const reconstructor = rig.policy?.reconstructor;
  const settings = { ...config.integrator, gain, leak: config.policy.leak };
  const driver: Choice = { name: 'integrator', settings, reconstructor: reconstructor ? 'learned' : 'linear' };

  const numerics = rig.startNumerics({
    frames,
    outerScaleM: config.bootstrap.outerScaleM,
  });
  const trainer = rig.startTrainer();
  const teach = teacher(trainer, config, advance);
  try {
    await trainer.call.beginWarmUp({ capacity: episodes * frames, reconstructor: { trained: reconstructor } });
    await rig.selectSource('sky');
    for (let episode = 0; episode < episodes; episode++) {
      const noise = await numerics.call.noise(firstNoise * (1 - episode / episodes), noiseKind);
      await trainer.call.ingest(await rig.play(driver, { frames, noise }, operation.signal), 'sky');
      advance(episodeEffort);
    }
    await teach('dynamics', cosineRates(dynamicsSteps, learningRate, 1));
    await teach('policy', cosineRates(policySteps, learningRate, 1));
    return { state: await trainer.call.state(), warmUp: await trainer.call.warmUpArrays() };
  } finally {
    await Promise.all([trainer.stop(), numerics.stop()]);
  }
}
