// Corrects the learned reconstructor for what the day could not show: flexure, the real pupil and the real star.
import { clamp, Random } from '../compute/index.js';
import type { ConvolutionalPolicy, LearnedReconstructor, Policy } from '../learning/index.js';
import type { Point } from '../optics/index.js';
import type { Needs, TwinThread } from '../system/index.js';
import { drawInLock } from './bootstrap-episodes.js';
import { awaitedLater } from './operation.js';

const MOST_FLEXURE_PITCHES = 1.5;
// Slopes by differences fall short for the finest modes, so a misregistration reads about a third too large.
const FLEXURE_GAIN = 0.75;
const TWIN_EPISODES = 6;

const flexureOf = (policy: Policy | undefined): Point => policy?.reconstructor?.description.flexurePitches ?? [0, 0];

export type Learning = Needs<'config' | 'bench' | 'loop' | 'policy' | 'light' | 'dithering' | 'workers'>;

export class SkyCorrection {
  private readonly random: Random;
  private twin: TwinThread | undefined;
  /** That of the reconstructor through which the dither has been seen. */
  private seenThrough: string;
  private retraining: { weights: Promise<Float32Array | undefined>; isOver: boolean } | undefined;
  private isStopped = false;

  constructor(private readonly system: Learning) {
    this.random = new Random(system.config.seed, 'sky correction');
    this.seenThrough = String(flexureOf(system.policy.current));
    system.policy.on('changed', this.followLivePolicy);
    system.loop.on('verdict', this.followLivePolicy);
  }

  /** The live policy's reconstructor, moved to where the dither shows the mirror to be, if that is elsewhere. */
  async measure(policy: ConvolutionalPolicy): Promise<LearnedReconstructor | undefined> {
    const { dithering } = this.system;
    await dithering.followFlexure(this.appliesTo(policy));
    await dithering.review();
    const by = this.appliesTo(policy) && dithering.flexure();
    if (!by) return undefined;
    const [y, x] = flexureOf(policy).map((pitches, axis) =>
      clamp(pitches + FLEXURE_GAIN * by[axis], -MOST_FLEXURE_PITCHES, MOST_FLEXURE_PITCHES),
    );
    const { description, weights } = policy.reconstructor!;
    return { description: { ...description, flexurePitches: [y, x] }, weights };
  }

  /** That reconstructor with what the twin has taught it since the last call, if anything. */
  async retrain(policy: ConvolutionalPolicy): Promise<LearnedReconstructor | undefined> {
    if (!this.appliesTo(policy)) return undefined;
    this.retraining ??= this.startRetraining(policy);
    const { retraining } = this;
    // In real time the policy goes on learning meanwhile. In lockstep the result must not depend on who is quicker.
    if (!retraining?.isOver && this.system.bench.clock === 'realtime') return undefined;
    this.retraining = undefined;
    const weights = await retraining?.weights;
    return weights && { ...policy.reconstructor!, weights };
  }

  /** Drops what the twin has taught, so that it starts again from the reconstructor that it is next given. */
  forget(): void {
    void this.twin?.stop();
    this.twin = this.retraining = undefined;
  }

  async stop(): Promise<void> {
    const { system } = this;
    this.isStopped = true;
    system.policy.off('changed', this.followLivePolicy);
    system.loop.off('verdict', this.followLivePolicy);
    this.forget();
    // A loop that has gone has no dither to end.
    await system.dithering.followFlexure(false).catch(() => undefined);
  }

  private appliesTo({ reconstructor }: Policy): boolean {
    const { light, config } = this.system;
    const isOnSky = (light.current?.name ?? 'sky') === 'sky';
    return reconstructor !== undefined && isOnSky && config.training.correctsReconstructor && !this.isStopped;
  }

  private startRetraining(policy: ConvolutionalPolicy): SkyCorrection['retraining'] {
    const twin = (this.twin ??= this.system.workers.startTwin());
    if (!twin) return undefined;
    const episodes = drawInLock(this.system.config, this.random, TWIN_EPISODES, false);
    const weights = twin.call.retrain(policy, episodes).catch((error: Error) => {
      if (this.twin === twin) this.twin = undefined;
      void twin.stop();
      throw error;
    });
    const retraining: SkyCorrection['retraining'] & object = {
      weights: awaitedLater(weights.finally(() => (retraining.isOver = true))),
      isOver: false,
    };
    return retraining;
  }

  private readonly followLivePolicy = (): void => {
    const now = String(flexureOf(this.system.policy.current));
    if (now !== this.seenThrough) this.system.dithering.restart();
    this.seenThrough = now;
  };
}
