import { loadConfig } from '../config/index.js';
import { replay } from '../experiments/index.js';
import { encodeHeader, encodePixels, padding, valuesIn, writeWhole } from '../formats/index.js';
import { Store } from '../store/index.js';
import { type CommonOptions, interruption, printResult, requireApart } from './output.js';
import { ProgressBar } from './progress.js';

export async function replayRecording(
  recording: string,
  options: CommonOptions & { policy?: string; out?: string },
): Promise<void> {
  requireApart(options.out, [recording, options.policy, options.config]);
  const bar = new ProgressBar();
  const operation = { signal: interruption(), report: bar.report.bind(bar) };
  const replayed = await replay(
    { recording, policy: options.policy },
    loadConfig(options),
    new Store(options.data),
    operation,
  );
  const { shape, actions } = replayed;
  async function* asFits(): AsyncGenerator<Buffer> {
    const none = new Float32Array(valuesIn(shape.slice(1))).fill(NaN);
    yield encodeHeader('PRIMARY', shape, {});
    for await (const action of actions) yield encodePixels(action ?? none);
    yield padding(4 * valuesIn(shape));
  }
  try {
    if (options.out) await writeWhole(options.out, asFits());
    else while (!(await actions.next()).done);
  } finally {
    bar.finish();
  }
  const { frames, differenceNm, appliedResidualNm, ownResidualNm } = replayed.score;
  const lines = [
    `Over ${frames} of ${shape[0]} frames, its commands differ from the applied ones by ${differenceNm?.toFixed(1)} nm rms.`,
    `They would have left ${ownResidualNm?.toFixed(1)} nm, where those left ${appliedResidualNm?.toFixed(1)} nm.`,
  ];
  printResult(
    options,
    replayed.score,
    frames > 0 ? lines.join('\n') : 'The recording has no stretch of closed loop to judge by.',
  );
}
