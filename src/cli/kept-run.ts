// An experiment, and the files that it leaves: its result, and the policy that it trained.
import { encodeResult, type Experiment, runExperiment, type RunResult } from '../experiments/index.js';
import { encodePolicy } from '../learning/index.js';
import type { Operation } from '../procedures/index.js';
import type { Store } from '../store/index.js';
import { RELEASE } from './release.js';

interface PlannedRun extends Experiment {
  name?: string;
  preset?: string;
  /** Without it no result is written, and the policy goes to the store. */
  out?: { folder: Store; file: string };
}

export async function keptRun(
  { name, preset, out, ...experiment }: PlannedRun,
  store: Store,
  operation: Operation,
): Promise<{ result: RunResult; policyFile?: string; save: () => Promise<void> }> {
  const { trained, ...outcome } = await runExperiment(experiment, store, operation);
  const result = { ...outcome, name, preset, release: RELEASE };
  const folder = out?.folder ?? store;
  const file = `${out?.file.replace(/\.json$/, '') ?? `trained/${result.trainedPolicy}`}.safetensors`;
  return {
    result,
    policyFile: trained && folder.pathOf(file),
    async save() {
      // The result goes last, since it marks the run as done.
      if (trained) await folder.writeUnchecked(file, encodePolicy(trained));
      await out?.folder.write(out.file, encodeResult(result));
    },
  };
}
