// The table in docs/performance.md. Each pair is timed in turns, so that both meet the machine in the same mood.
//   npm run bench -- [--python PYTHON] [--rounds N] [--long]
// PYTHON has PyTorch and HCIPy. --long adds a start from an empty store, and ten minutes under a night's load.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { median } from '../src/compute/statistics.js';

const { values: options } = parseArgs({
  options: {
    python: { type: 'string', default: process.env.PCLB_PYTHON },
    rounds: { type: 'string', default: '3' },
    long: { type: 'boolean' },
  },
});
const PCLB = 'bin/pclb.js';

function lastLine(program: string, words: string[]) {
  console.error(words.join(' '));
  return JSON.parse(execFileSync(program, words, { encoding: 'utf8' }).trim().split('\n').at(-1)!);
}
type Figures = ReturnType<typeof lastLine>;

/** Gives the median over the rounds of any figure of ours, or of the peer's. */
function inTurns(ours: string, peer?: string): Record<'ours' | 'peer', (pick: (figures: Figures) => number) => number> {
  const rounds = Array.from({ length: Number(options.rounds) }, () => ({
    ours: lastLine(process.execPath, [PCLB, 'bench', ...ours.split(' '), '--json']),
    peer: peer && options.python ? lastLine(options.python, `benchmarks/${peer}`.split(' ')) : undefined,
  }));
  return {
    ours: (pick) => median(rounds.map((round) => pick(round.ours))),
    peer: (pick) => median(rounds.map((round) => (round.peer ? pick(round.peer) : NaN))),
  };
}

const rows = [
  ['Work', 'pclb', 'Peer', 'Ratio'],
  ['---', '---', '---', '---'],
];
const shown = (value: number, unit = ''): string =>
  Number.isNaN(value) ? '' : `${Number(value.toPrecision(3))}${unit}`;
function add(work: string, unit: string, ours: number, peerName = '', peer = NaN): void {
  const ratio = unit === ' frames/s' ? ours / peer : peer / ours;
  rows.push([work, shown(ours, unit), shown(peer, `${unit}, ${peerName}`), shown(ratio)]);
}

for (const [name, settings, size] of [
  ['`demo`', '--preset demo', '17 241 8 16'],
  ['`ghost-sim`', '--preset ghost-sim', '24 492 32 64'],
  ['`vlt`', '--preset vlt', '41 1353 8 16'],
]) {
  const { ours, peer } = inTurns(`frame ${settings}`, `po4ao_torch.py ${size} --frame-only`);
  const plainest = peer(({ frame_us: { plain, tuned } }) => Math.min(plain, tuned));
  for (const [work, figure, peers] of [
    [`${name}: observation to command`, 'frame', 'to_command'],
    ['· with the deferred work', 'withDeferredWork', 'all_work'],
  ]) {
    const time = ours((figures) => figures[figure].p50Us);
    add(work, ' µs', time, 'tuned PyTorch', plainest);
    for (const precision of ['float32', 'int8'])
      add(
        '·',
        ' µs',
        time,
        `its best in ${precision}`,
        peer(({ best_us }) => best_us[precision][peers]),
      );
  }
  for (const quantile of ['p50', 'p99'])
    add(
      `· the loop's whole frame, paced: ${quantile}`,
      ' µs',
      ours(({ paced }) => paced.wholeFrame[`${quantile}Us`]),
    );
}

const training = inTurns('update --preset ghost-sim', 'po4ao_torch.py 24 492 32 64');
for (const form of ['plain', 'tuned']) {
  const [ours, peer] = [training.ours(({ update }) => update.ms), training.peer(({ update_ms }) => update_ms[form])];
  add("One episode's training, `ghost-sim`", ' s', ours / 1000, `${form} PyTorch`, peer / 1000);
}

for (const [preset, size] of [
  ['demo', '17 64 300 4'],
  ['vlt', '41 480 10 4'],
]) {
  const { ours, peer } = inTurns(`sim --preset ${preset}`, `hcipy_fps.py ${size}`);
  add(
    `Simulated closed loop, \`${preset}\``,
    ' frames/s',
    ours(({ sim }) => sim.framesPerS),
    'HCIPy',
    peer(Number),
  );
}

if (options.long) {
  const data = mkdtempSync(join(tmpdir(), 'pclb-bench-'));
  const startMs = performance.now();
  const server = spawn(process.execPath, [PCLB, 'serve', '--port', '0', '--data', data, '--json'], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  try {
    const { url } = JSON.parse(String(await once(server.stdout, 'data')));
    while ((await (await fetch(`${url}/api/status`)).json()).loop !== 'closed') await sleep(100);
    add('Empty store to closed loop, `demo`', ' s', (performance.now() - startMs) / 1000);
    const night = lastLine(process.execPath, ['--import', 'tsx', 'benchmarks/soak.ts', '600', url, data]);
    console.error(night);
    add(
      "Missed in ten minutes of a night's load",
      '%',
      night.missedPercent,
      'an empty loop',
      night.emptyLoopMissedPercent,
    );
  } finally {
    server.kill();
    await once(server, 'exit');
    rmSync(data, { recursive: true });
  }
}
console.log(rows.map((cells) => `| ${cells.join(' | ')} |`).join('\n'));
