// Corrects the learned reconstructor for what the day could not show: flexure, the real pupil and the real star.
import { Random } from '../../compute/index.js';
import type { LearnedReconstructor, Policy } from '../../learning/index.js';
import type { Point } from '../../optics/index.js';
import type { Rig } from '../rig.js';
import { drawInLock } from './bootstrap-episodes.js';
import { awaitedLater } from './operation.js';
import { startTwin, type TwinThread } from './twin-thread.js';

const MOST_FLEXURE_PITCHES = 1.5;
// Slopes by differences fall short for the finest modes, so a misregistration reads about a third too large.
const FLEXURE_GAIN = 0.75;
const TWIN_EPISODES = 6;

const flexureOf = (policy: Policy | undefined): Point => policy?.reconstructor?.description.flexurePitches ?? [0, 0];

export class SkyCorrection {
  private readonly random: Random;
  private twin: TwinThread | undefined;
  /** That of the reconstructor through which the dither has been seen. */
  private seenThrough: string;
  private lesson: { weights: Promise<Float32Array | undefined>; isOver: boolean } | undefined;
  private isStopped = false;

  constructor(private readonly rig: Rig) {
    this.random = new Random(rig.config.seed, 'sky correction');
    this.seenThrough = String(flexureOf(rig.policy));
    rig.on('policy', this.followLivePolicy).on('verdict', this.followLivePolicy);
  }

  /** The live policy's reconstructor, moved to where the dither shows the mirror to be, if that is elsewhere. */
  async measure(policy: Policy): Promise<LearnedReconstructor | undefined> {
    const { dithering } = this.rig;
    await dithering.followFlexure(this.appliesTo(policy));
    await dithering.review();
    const by = this.appliesTo(policy) && dithering.flexure();
    if (!by) return undefined;
    const [y, x] = flexureOf(policy).map((pitches, axis) =>
      Math.max(-MOST_FLEXURE_PITCHES, Math.min(MOST_FLEXURE_PITCHES, pitches + FLEXURE_GAIN * by[axis])),
    );
    const { description, weights } = policy.reconstructor!;
    return { description: { ...description, flexurePitches: [y, x] }, weights };
  }

  /** That reconstructor with what the twin has taught it since the last call, if anything. */
  async retrain(policy: Policy): Promise<LearnedReconstructor | undefined> {
    if (!this.appliesTo(policy)) return undefined;
    this.lesson ??= this.startLesson(policy);
    const { lesson } = this;
    // In real time the policy goes on learning meanwhile. In lockstep the result must not depend on who is quicker.
    if (!lesson?.isOver && this.rig.bench.clock === 'realtime') return undefined;
    this.lesson = undefined;
    const weights = await lesson?.weights;
    return weights && { ...policy.reconstructor!, weights };
  }

  /** Drops what the twin has taught, so that it starts again from the reconstructor that it is next given. */
  forget(): void {
    void this.twin?.stop();
    this.twin = this.lesson = undefined;
  }

  async stop(): Promise<void> {
    const { rig } = this;
    this.isStopped = true;
    rig.off('policy', this.followLivePolicy).off('verdict', this.followLivePolicy);
    this.forget();
    // A loop that has gone has no dither to end.
    await rig.dithering.followFlexure(false).catch(() => undefined);
  }

  private appliesTo({ reconstructor }: Policy): boolean {
    const { light, config } = this.rig;
    const isOnSky = (light.current?.name ?? 'sky') === 'sky';
    return reconstructor !== undefined && isOnSky && config.training.correctsReconstructor && !this.isStopped;
  }

  private startLesson(policy: Policy): SkyCorrection['lesson'] {
    const twin = (this.twin ??= startTwin(this.rig));
    if (!twin) return undefined;
    const episodes = drawInLock(this.rig.config, this.random, TWIN_EPISODES, false);
    const weights = twin.call.retrain(policy, episodes).catch((error: Error) => {
      if (this.twin === twin) this.twin = undefined;
      void twin.stop();
      throw error;
    });
    const lesson: SkyCorrection['lesson'] & object = {
      weights: awaitedLater(weights.finally(() => (lesson.isOver = true))),
      isOver: false,
    };
    return lesson;
  }

  private readonly followLivePolicy = (): void => {
    const now = String(flexureOf(this.rig.policy));
    if (now !== this.seenThrough) this.rig.dithering.restart();
    this.seenThrough = now;
  };
}
