// The original PO4AO's first data: an integrator on the sky, with exploration noise that dies away.
import type { Choice } from '../controllers/index.js';
import { cosineRates, type Pretrained } from '../learning/index.js';
import type { RecordSpan } from '../rtc/index.js';
import type { Needs } from '../system/index.js';
import { effortOf, minimiser } from './gradient-steps.js';
import { type Operation, progressOf } from './operation.js';

/** If the live policy has a learned reconstructor, the integrator and the new policy both see through it. */
export async function warmUpWithIntegrator(
  { config, loop, policy, light, workers }: Needs<'config' | 'loop' | 'policy' | 'light' | 'workers'>,
  operation: Operation,
  onEpisode: (span: RecordSpan) => void,
): Promise<Pretrained> {
  const { episodes, episodeFrames: frames, gain, noiseKind, dynamicsSteps, policySteps, learningRate } = config.po4ao;
  const episodeEffort = frames * effortOf('frame', config);
  const effort =
    episodes * episodeEffort + dynamicsSteps * effortOf('dynamics', config) + policySteps * effortOf('policy', config);
  const advance = progressOf(operation, 'warm-up', effort);
  const reconstructor = policy.current?.reconstructor;
  const settings = { ...config.integrator, gain, leak: config.policy.leak };
  const driver: Choice = { name: 'integrator', settings, reconstructor: reconstructor ? 'learned' : 'linear' };

  await using numerics = workers.startNumerics(frames);
  await using trainer = workers.startTrainer();
  const minimise = minimiser(trainer, config, advance);
  await trainer.call.beginWarmUp({ capacity: episodes * frames, reconstructor: { trained: reconstructor } });
  await light.select('sky');
  for (let episode = 0; episode < episodes; episode++) {
    const noise = await numerics.call.noise(config.po4ao.noise * (1 - episode / episodes), noiseKind);
    const span = await loop.play(driver, { frames, noise }, operation.signal);
    onEpisode(span);
    await trainer.call.ingest(span, 'sky');
    advance(episodeEffort);
  }
  await minimise('dynamics', cosineRates(dynamicsSteps, learningRate, 1));
  await minimise('policy', cosineRates(policySteps, learningRate, 1));
  return { state: await trainer.call.state(), warmUp: await trainer.call.warmUpArrays() };
}
