// Judges a closed loop frame by frame: is it still in lock, and is a new policy as good as the last?
// It only gives verdicts; `Failover` acts on them.
import type { MirrorDescription } from '../hal/index.js';
import type { Geometry } from '../optics/index.js';
import { MirrorSteps } from './mirror-steps.js';
import type { LoopRecord } from './records.js';
import type { SupervisionSettings } from './settings.js';

// Frames that closing the loop takes, and those over which the present and the usual level are averaged.
const SETTLING_FRAMES = 60;
const PRESENT_FRAMES = 16;
const USUAL_FRAMES = 200;
const CLIFF_CHECK_FRAMES = 8;
const SATURATED_SHARE = 0.1;
// A lock that holds this long after settling was a good one. Otherwise the next is left alone for twice as long.
const GOOD_LOCK_FRAMES = 500;
const REPEATS_BEFORE_FALLBACK = 2;
const LONGEST_PATIENCE_FRAMES = 30_000;
// Of the light inside the pupil images. Less is a sensor that sends none outside, and its changes are noise.
export const LEAST_DIFFRACTED = 0.002;

export type Verdict =
  | { kind: 'kept' }
  | { kind: 'rolledBack'; reason: string; isBlameless?: boolean }
  /** `repeats` counts the short-lived locks before this one. */
  | { kind: 'lostLock'; reason: string; repeats: number; isPolicy: boolean };

/** Then what was learned on the sky is suspected and dropped. One loss is more likely a gust. */
export const keepsLosingLock = ({ repeats }: { repeats: number }): boolean => repeats >= REPEATS_BEFORE_FALLBACK;

type Signs = Pick<LoopRecord, 'residual' | 'diffractedLight'>;

/** A plain mean at first, then an exponential one over `span` frames. */
class Average implements Signs {
  residual = 0;
  diffractedLight = 0;
  frames = 0;

  constructor(private readonly span: number) {}

  add(signs: Signs): void {
    const weight = 1 / Math.min(++this.frames, this.span);
    this.residual += weight * (signs.residual - this.residual);
    this.diffractedLight += weight * (signs.diffractedLight - this.diffractedLight);
  }
}

const showsCore = ({ diffractedLight }: Signs): boolean => diffractedLight > LEAST_DIFFRACTED;

function worseBy(factor: number, now: Signs, before: Signs): string | undefined {
  const [growth, loss] = [now.residual / before.residual, before.diffractedLight / now.diffractedLight];
  if (growth > factor) return `the residual grew ${growth.toFixed(2)} times`;
  return loss > factor && showsCore(before)
    ? `the light diffracted by the star's core fell ${loss.toFixed(2)} times`
    : undefined;
}

export class Supervisor {
  private steps: MirrorSteps;
  private readonly mostSaturated: number;
  private present = new Average(PRESENT_FRAMES);
  private usual = new Average(USUAL_FRAMES);
  /** The usual level outlives a lock, so that a trial always has something to be compared with. */
  private lastUsual = this.usual;
  private trial: { before: Signs; during: Average } | undefined;
  private repeats = 0;

  constructor(
    public settings: SupervisionSettings,
    private readonly mirror: MirrorDescription,
  ) {
    this.steps = new MirrorSteps(mirror);
    this.mostSaturated = SATURATED_SHARE * mirror.geometry.actuatorMap.reduce((sum, present) => sum + present);
  }

  /** Whether this lock has lasted long enough to hold a new policy to. */
  get knowsUsual(): boolean {
    return this.usual.frames >= USUAL_FRAMES / 2;
  }

  /** Steps in the dark do no harm, so it must know where the pupil has been found to lie. */
  useGeometry(geometry: Geometry): void {
    this.steps = new MirrorSteps({ ...this.mirror, geometry });
  }

  /** The loop is being closed afresh. */
  restart(): void {
    this.steps.clear();
    this.present = new Average(PRESENT_FRAMES);
    this.usual = new Average(USUAL_FRAMES);
  }

  /** An operator's closing, or another controller, owes nothing to the locks before. */
  forgetLosses(): void {
    this.repeats = 0;
  }

  /** Reconstructors differ in how much they read, so across two the light decides, where there is any to go by. */
  beginTrial(sameReconstructor = true): void {
    const { residual, diffractedLight, frames } = this.lastUsual;
    const comparable = sameReconstructor || !showsCore(this.lastUsual) ? residual : NaN;
    const before = frames > 0 ? { residual: comparable, diffractedLight } : { residual: NaN, diffractedLight: NaN };
    this.trial = { before, during: new Average(Infinity) };
  }

  abandonTrial(): void {
    this.trial = undefined;
  }

  /** Only a policy sets the standard for the next. */
  judge(record: LoopRecord, isPolicy = true): Verdict | undefined {
    this.steps.add(record.correction);
    this.present.add(record);
    if (this.present.frames <= SETTLING_FRAMES) return undefined;
    // A policy on trial must not lower the standard that the one before it is then held to.
    if (!this.trial || this.usual.frames === 0) this.usual.add(record);
    if (isPolicy && this.usual.frames >= PRESENT_FRAMES) this.lastUsual = this.usual;
    return this.judgeLock(record, isPolicy) ?? this.judgeTrial(record);
  }

  private judgeLock(record: LoopRecord, isPolicy: boolean): Verdict | undefined {
    // What comes back at once is the sky or the bench, and flattening the mirror again and again would only add to it.
    const patience = Math.min(LONGEST_PATIENCE_FRAMES, SETTLING_FRAMES * 2 ** this.repeats);
    const held = this.present.frames - patience;
    if (held > GOOD_LOCK_FRAMES) this.repeats = 0;
    const reason = held > 0 ? this.lockProblem(record) : undefined;
    return reason === undefined ? undefined : { kind: 'lostLock', reason, repeats: this.repeats++, isPolicy };
  }

  private lockProblem({ saturated }: LoopRecord): string | undefined {
    if (saturated > this.mostSaturated) return `${saturated} actuators are at the end of their stroke`;
    const cliffNm = this.present.frames % CLIFF_CHECK_FRAMES === 0 && this.steps.cliffNm(this.settings.cliffNm);
    if (cliffNm) return `the mirror holds a step of ${cliffNm.toFixed(0)} nm`;
    return this.usual.frames < PRESENT_FRAMES
      ? undefined
      : worseBy(this.settings.lostLockFactor, this.present, this.usual);
  }

  private judgeTrial(record: LoopRecord): Verdict | undefined {
    if (!this.trial) return undefined;
    const { before, during } = this.trial;
    during.add(record);
    const isOver = during.frames >= this.settings.trialFrames;
    const reason =
      worseBy(this.settings.abortFactor, this.present, before) ??
      (isOver ? worseBy(this.settings.tolerance, during, before) : undefined);
    if (reason === undefined && !isOver) return undefined;
    this.trial = undefined;
    return reason === undefined ? { kind: 'kept' } : { kind: 'rolledBack', reason };
  }
}
