// The bootstrap's episodes: turbulence that the mirror plays against the lamp, or the twin's whole sky.
import { mean, Random } from '../../compute/index.js';
import type { Weather } from '../../optics/index.js';
import type { ScriptPlan } from '../../rtc/index.js';
import { photonsPerS, sensorSettings } from '../../sim-backend/index.js';
import type { TwinEpisode } from '../../twin/index.js';
import type { Config } from '../config-schema.js';
import { Refusal } from '../errors.js';
import type { NumericsThread, Rig, TrainerThread } from '../rig.js';
import { awaitedLater } from './operation.js';
import type { TwinThread } from './twin-thread.js';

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
  { bootstrap: settings, policy }: Config,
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
export function drawInLock(config: Config, random: Random, count: number, byExpert: boolean): TwinEpisode[] {
  const [worst, best] = config.bootstrap.r0M;
  const bootstrap: Config['bootstrap'] = {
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
    private readonly rig: Rig,
    private readonly numerics: NumericsThread,
    private readonly twin: TwinThread | undefined,
    private readonly signal: AbortSignal,
  ) {
    this.random = new Random(rig.config.seed, 'bootstrap');
  }

  /** Of the turbulence that was asked for, the mean share that the stroke let the mirror play. */
  get playedShare(): number {
    return mean(this.shares);
  }

  /** While one is played, the next is drawn. */
  async *round(byExpert: boolean): AsyncGenerator<HandOver> {
    const { episodesPerRound } = this.rig.config.bootstrap;
    let next = awaitedLater(this.prepare(0, byExpert));
    for (let episode = 1; episode <= episodesPerRound; episode++) {
      const play = await next;
      if (episode < episodesPerRound) next = awaitedLater(this.prepare(episode, byExpert));
      yield await play();
      if (this.shares.length >= EPISODES_TO_JUDGE_STROKE) this.requireStroke();
    }
  }

  requireStroke(): void {
    if (this.playedShare >= LEAST_PLAYED_SHARE) return;
    throw new Refusal(
      `the bootstrap was refused: the stroke beside the flat holds only ${(100 * this.playedShare).toFixed(0)}% of the turbulence asked for; move the flat away from the ends of the stroke, or raise bootstrap.r0M`,
    );
  }

  private async prepare(episode: number, byExpert: boolean): Promise<() => Promise<HandOver>> {
    const { rig, numerics, twin } = this;
    const drawn = drawEpisode(rig.config, this.random, byExpert);
    if (twin && episode % LAMP_EVERY !== 0) {
      const rehearsing = awaitedLater(twin.call.play(drawn));
      return () => rehearsing.then((frames) => (trainer) => trainer.call.append(frames));
    }
    const { frames, weather, noise, magnitude, expert } = drawn;
    const photons = episode % PLAIN_EVERY === 0 ? undefined : this.starPhotons();
    const { turbulence, share } = await numerics.call.turbulence(weather, rig.flat, frames); // Eq. 6
    const script: ScriptPlan = { frames, turbulence, noise: await numerics.call.noise(noise) };
    return async () => {
      this.shares.push(share);
      await rig.selectSource('internal', magnitude);
      const span = await rig.play(expert ? { name: 'expert', ...expert } : { name: 'policy' }, script, this.signal);
      return (trainer) => trainer.call.ingest(span, 'internal', photons);
    };
  }

  /** In a frame, where the lamp's frames must stand in for a star's behind an obstruction that they lack. */
  private starPhotons(): number | undefined {
    const { config, bench, calibration } = this.rig;
    if (!((calibration!.bundle.lampFill ?? 0) > FILLED_SHARE)) return undefined;
    const areaM2 = (Math.PI / 4) * bench.mirror.geometry.diameterM ** 2;
    return (
      photonsPerS(sensorSettings.parse({}), this.random.uniform(...config.twin.magnitude), areaM2) / bench.frameRateHz
    );
  }
}
