// Entry point of the thread that flattens the mirror once the loop's thread is gone. It asks the camera for nothing.
// It is not the main thread, because the backend may hang again.
import { setTimeout as sleep } from 'node:timers/promises';
import { type BenchState, Custody, GuardedMirror, Interlock, type SharedCustody, soundBench } from '../../rtc/index.js';
import { answerCalls, startData } from '../../threads/index.js';
import { type BenchLink, connect } from '../connect.js';

export interface RescueOptions {
  link: BenchLink;
  custody: SharedCustody;
  flat: Float32Array;
  frame: number;
}

const { link, custody, flat, frame } = startData.options as RescueOptions;

let interlock: Interlock | undefined;

const rescue = {
  async flatten(): Promise<void> {
    let problem: string | null = null;
    const { mirror: description, frameRateHz } = link.description;
    const report = ({ mirrorProblem }: BenchState): unknown => (problem = mirrorProblem);
    interlock = new Interlock(await connect(link), soundBench(false), new Custody(custody), report);
    const mirror = new GuardedMirror(interlock, description, flat);
    const stepMs = description.maxFrameStep ? Math.ceil(1000 / frameRateHz) : 1;
    for (mirror.resumeFrom(interlock.arm()); !mirror.isRelaxed; await sleep(stepMs)) mirror.relax(frame);
    if (interlock.isArmed) interlock.disarm();
    if (problem) throw new Error(problem);
  },
};
export type Rescue = typeof rescue;

answerCalls(rescue, async () => interlock?.close());
