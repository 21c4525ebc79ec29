// The bootstrap's episodes: turbulence that the mirror plays against the lamp, or the twin's whole sky.
import { mean, Random } from '../compute/index.js';
import type { KnownConfig } from '../config/index.js';
import { Refusal } from '../errors.js';
import type { Weather } from '../optics/index.js';
import type { ScriptPlan } from '../rtc/index.js';
import type { Needs, NumericsThread, TrainerThread, TwinThread } from '../system/index.js';
import { starPhotons, type TwinEpisode } from '../twin/index.js';
import { awaitedLater } from './operation.js';

const LAYERS = 3;
// Beside a twin, one episode in so many is still the bench's own, so that what the fit missed is learned too.
const LAMP_EVERY = 8;
// Of the lamp's episodes, those that keep their own pupil where the star's is another, so that the lamp still closes.
const PLAIN_EVERY = 4;
// A lamp fills the obstruction if it has this much of its light there.
const FILLED_SHARE = 0.6;
const LEAST_PLAYED_SHARE = 0.5;
const EPISODES_TO_JUDGE_STROKE = 8;

function drawEpisode(
  { bootstrap: settings, policy }: KnownConfig,
  random: Random,
  byExpert: boolean,
): TwinEpisode & { magnitude: number } {
  const { r0M, r0Draw, windMPerS } = settings;
  const weather: Weather = {
    r0M: r0Draw === 'uniform' ? random.uniform(...r0M) : Math.exp(random.uniform(Math.log(r0M[0]), Math.log(r0M[1]))),
    windMPerS: random.uniform(...windMPerS),
    windDirectionDeg: random.uniform(0, 360),
    boilingShare: 0,
    layers: Array.from({ length: LAYERS }, () => ({
      weight: random.uniform(0.1, 1),
      relativeSpeed: random.uniform(0.5, 1.5),
      directionOffsetDeg: random.uniform(-60, 60),
    })),
  };
  const noise = random.uniform(...(byExpert ? settings.expertNoise : settings.policyNoise));
  const expert = { gain: random.uniform(...settings.expertGain), leak: policy.leak }; // Eq. 7 to 9
  const magnitude = random.uniform(...settings.magnitude);
  return { frames: settings.episodeFrames, weather, noise, magnitude, expert: byExpert ? expert : undefined };
}

/** For what need only serve a loop that is in lock: the expert is brisk, and the worst seeing is left out. */
export function drawInLock(config: KnownConfig, random: Random, count: number, byExpert: boolean): TwinEpisode[] {
  const [worst, best] = config.bootstrap.r0M;
  const bootstrap: KnownConfig['bootstrap'] = {
    ...config.bootstrap,
    expertGain: [0.6, 0.95],
    r0M: [worst * (best / worst) ** 0.15, best],
  };
  return Array.from({ length: count }, () => drawEpisode({ ...config, bootstrap }, random, byExpert));
}

/** Gives the trainer an episode that has been played. */
export type HandOver = (trainer: TrainerThread) => Promise<void>;

export class BootstrapEpisodes {
  private readonly random: Random;
  private readonly shares: number[] = [];

  constructor(
    private readonly system: Needs<'config' | 'bench' | 'calibration' | 'loop' | 'light'>,
    private readonly numerics: NumericsThread,
    private readonly twin: TwinThread | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.random = new Random(system.config.seed, 'bootstrap');
  }

  /** Of the turbulence that was asked for, the mean share that the stroke let the mirror play. */
  get playedShare(): number {
    return mean(this.shares);
  }

  /** Too few episodes say little, unless they are all that there will be. */
  requireStroke(leastEpisodes = EPISODES_TO_JUDGE_STROKE): void {
    if (this.shares.length < leastEpisodes) return;
    if (this.playedShare >= LEAST_PLAYED_SHARE) return;
    throw new Refusal(
      `the bootstrap was refused: the stroke beside the flat holds only ${(100 * this.playedShare).toFixed(0)}% of the turbulence asked for; move the flat away from the ends of the stroke, or raise bootstrap.r0M`,
    );
  }

  /** What it returns plays the episode. */
  async draw(episode: number, byExpert: boolean): Promise<() => Promise<HandOver>> {
    const { system, numerics, twin } = this;
    const drawn = drawEpisode(system.config, this.random, byExpert);
    if (twin && episode % LAMP_EVERY !== 0) {
      const rehearsing = awaitedLater(twin.call.play(drawn));
      return () => rehearsing.then((frames) => (trainer) => trainer.call.append(frames));
    }
    const { frames, weather, noise, magnitude, expert } = drawn;
    const photons = episode % PLAIN_EVERY === 0 ? undefined : this.drawPhotons();
    const { turbulence, share } = await numerics.call.turbulence(weather, system.loop.flat, frames); // Eq. 6
    const script: ScriptPlan = { frames, turbulence, noise: await numerics.call.noise(noise) };
    return async () => {
      this.shares.push(share);
      await system.light.select('internal', magnitude);
      const span = await system.loop.play(
        expert ? { name: 'expert', settings: expert } : { name: 'policy' },
        script,
        this.signal,
      );
      return (trainer) => trainer.call.ingest(span, 'internal', photons);
    };
  }

  /** In a frame, where the lamp's frames must stand in for a star's behind an obstruction that they lack. */
  private drawPhotons(): number | undefined {
    const { config, bench, calibration } = this.system;
    if (!((calibration!.bundle.lampFill ?? 0) > FILLED_SHARE)) return undefined;
    return starPhotons(bench, this.random.uniform(...config.twin.magnitude));
  }
}
