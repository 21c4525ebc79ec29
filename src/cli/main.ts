// The `pclb` command's arguments. Each command loads only when it is called, so that `pclb ctl` starts quickly.
import { Command, CommanderError, InvalidArgumentError, Option } from 'commander';
import { InputError } from '../errors.js';
import {
  ACTIVATIONS,
  CALIBRATION_PARTS,
  DOWNLOAD_FORMATS,
  type FileKind,
  type MethodName,
  methods,
  type UploadKind,
  usageOf,
} from '../protocol/index.js';
import { RELEASE } from './release.js';

function number(text: string): number {
  if (text.trim() === '' || !Number.isFinite(Number(text))) throw new InvalidArgumentError('It must be a number.');
  return Number(text);
}

function wholeNumber(low: number, high: number) {
  return (text: string): number => {
    const value = number(text);
    if (Number.isInteger(value) && value >= low && value <= high) return value;
    throw new InvalidArgumentError(`It must be a whole number from ${low} to ${high}.`);
  };
}

const listOf =
  <Item>(parse: (text: string) => Item) =>
  (text: string): Item[] => [...new Set(text.split(',').map((item) => parse(item.trim())))];

const repeated = (item: string, all: string[] = []): string[] => [...all, item];

const program = new Command('pclb')
  .description('Real-time adaptive-optics control with a learned policy.')
  .version(RELEASE)
  .addHelpText('after', '\nExample:\n  pclb serve\n  pclb help run')
  .exitOverride();

function command(parent: Command, name: string, description: string, example: string): Command {
  return parent.command(name).description(description).addHelpText('after', `\nExample:\n  pclb ${example}`);
}

const json = (): Option => new Option('--json', 'print one JSON value and nothing else');
const data = (): Option => new Option('--data <dir>', 'the store').default('./pclb-data');

function configured(parent: Command, name: string, description: string, example: string, preset = 'demo'): Command {
  return command(parent, name, description, example)
    .option('--preset <name>', 'the bench to start from', preset)
    .option('--config <file>', 'a TOML file of settings over the preset')
    .option('--set <key=value>', 'one setting over both; repeatable', repeated)
    .addOption(data())
    .addOption(json());
}

configured(program, 'serve', 'Run the server.', 'serve --set simulator.sky.r0M=0.07')
  .option('--host <host>', 'the address to listen on', '127.0.0.1')
  .option('--port <port>', 'the port; 0 takes a free one', wholeNumber(0, 65_535), 8470)
  .action(async (options) => (await import('./serve.js')).serve(options));

configured(
  program,
  'emulate',
  'Serve the simulator as ImageStreamIO streams, to rehearse a bench.',
  'emulate --preset ghost --set hardware.directory=/dev/shm',
  'emulated',
).action(async (options) => (await import('./emulate.js')).emulate(options));

configured(
  program,
  'doctor',
  "Check the engines, the scheduling and the bench's streams, writing nothing.",
  'doctor --preset ghost',
).action(async (options) => (await import('./doctor.js')).doctor(options));

function remote(parent: Command, name: string, description: string, example: string): Command {
  return command(parent, name, description, example)
    .option('--url <url>', "the server's address", 'http://127.0.0.1:8470')
    .addOption(data())
    .addOption(json());
}

remote(program, 'ctl', 'Make one call to a running server.', 'ctl controller.select name=integrator')
  .argument('<method>')
  .argument('[params...]', 'each as key=value')
  .option('--take-over', 'first take control from the client that has it')
  .addHelpText(
    'after',
    () =>
      `\nMethods:\n${(Object.keys(methods) as MethodName[]).map((name) => `  ${usageOf(name)}\n      ${methods[name].summary}`).join('\n')}`,
  )
  .action(async (name, params, options) => (await import('./ctl.js')).ctl(name, params, options));

function importer(parent: Command, kind: UploadKind, description: string, example: string): Command {
  return remote(parent, 'import', description, example)
    .argument('<file>')
    .option('--label <text>', 'its label in the store')
    .action(async (file, options) => (await import('./files.js')).importFile(kind, file, options));
}

function exporter(parent: Command, kind: FileKind, example: string): void {
  remote(parent, 'export', 'Write a stored one to a file.', example)
    .argument('<id>')
    .argument('<file>')
    .addOption(
      new Option('--format <name>', "by default the file's ending, or else the first").choices(DOWNLOAD_FORMATS[kind]),
    )
    .action(async (id, file, options) => (await import('./files.js')).exportFile(kind, id, file, options));
}

const policy = command(
  program,
  'policy',
  'Import and export policies, through a running server.',
  'policy export 5f1c09b2e7aa night.safetensors',
);
importer(
  policy,
  'policies',
  'Store an exported policy, an ONNX model, or the weights of a published PO4AO network.',
  'policy import po4ao.safetensors --leak 0.95',
)
  .option(
    '--leak <share>',
    'the leak that it was trained with (published weights: 0.99; ONNX: its own, or policy.leak)',
    number,
  )
  .option('--action-limit <units>', 'the limit on each step (published weights: 0.08; ONNX: none)', number)
  .option('--reconstructor <id>', 'the stored policy through whose learned reconstructor it sees; or live, or linear')
  .addOption(new Option('--activation <name>', 'published weights: what is between the layers').choices(ACTIVATIONS))
  .addOption(new Option('--order <by>', 'published weights: how F numbers the actuators').choices(['rows', 'columns']));
exporter(policy, 'policies', 'policy export 5f1c09b2e7aa policy.onnx --format onnx');

const calibration = command(
  program,
  'calibration',
  'Import and export calibrations, through a running server.',
  'calibration import flat.fits --part flat',
);
importer(
  calibration,
  'calibrations',
  'Store an exported calibration, or a new one with one part from a file of your own.',
  'calibration import flat.fits --part flat',
)
  .addOption(new Option('--part <name>', 'what the file holds').choices(CALIBRATION_PARTS).default('bundle'))
  .option('--from <id>', 'where the other parts come from: an id, current or nothing', 'current');
exporter(calibration, 'calibrations', 'calibration export 0b7d41c9e3f2 calibration.fits');

exporter(
  command(
    program,
    'recording',
    'Export recordings, through a running server.',
    'recording export 9ac2d05b71e4 night.fits',
  ),
  'recordings',
  'recording export 9ac2d05b71e4 night.fits --format aot',
);

configured(program, 'replay', 'Run a controller over a recording.', 'replay 9ac2d05b71e4 --policy 5f1c09b2e7aa')
  .argument('<recording>', 'a stored id, or an exported FITS file')
  .option('--policy <policy>', 'a stored id, a file, or another controller of the settings (default: integrator)')
  .option('--out <file>', 'also write its actions as a FITS cube')
  .action(async (recording, options) => (await import('./replay.js')).replayRecording(recording, options));

configured(
  program,
  'run',
  'Run one lockstep experiment, from calibration to result.',
  'run --controller pclb --r0 0.07',
)
  .option('--controller <name>', 'pclb, pclb-linear, po4ao, ideal, or a controller such as integrator', 'pclb')
  .option('--r0 <metres>', 'Fried parameter at 500 nm', number)
  .option('--seed <n>', 'fixes the sky, the noise and the training', number)
  .option('--episodes <n>', 'episodes on the sky', number)
  .option('--policy <file>', 'score this policy or ONNX model as it is, without learning')
  .option('--reconstructor <id>', 'the stored policy through whose learned reconstructor it sees, or linear')
  .option('--name <text>', "what a report calls it (default: the controller, or the policy's file)")
  .option('--out <file>', 'also write the result for `pclb report`, and its trained policy beside it')
  .action(async (options) => (await import('./run.js')).run(options));

configured(
  program,
  'compare',
  'Run controllers over a range of seeing, or of any setting, on the same skies, and report.',
  'compare --r0 0.07,0.16 --seeds 1,2 --vary simulator.sensor.modulation=0,3',
)
  .option('--controllers <names>', 'separated by commas (default: all)', listOf(String))
  .option('--r0 <metres>', 'separated by commas (default: 0.05,0.07,0.1,0.16)', listOf(number))
  .option('--seeds <list>', 'separated by commas (default: 1,2,3)', listOf(number))
  .option('--vary <key=a,b,c>', 'one more axis, over any setting; repeatable', repeated)
  .option('--name <text>', 'what a report calls these runs')
  .option('--episodes <n>', 'episodes on the sky', number)
  .option('--out <dir>', 'where each run and the report go; runs already there are kept', './pclb-results')
  .option('--list', 'print the `pclb run` command of each run still to do, and run none')
  .action(async (options) => (await import('./compare.js')).compare(options));

command(program, 'report', 'Merge runs into one HTML page, with the numbers as CSV and FITS.', 'report pclb-results')
  .argument('[paths...]', 'result files, or folders of them', ['./pclb-results'])
  .option('--out <dir>', 'where to write (default: beside the first result)')
  .addOption(json())
  .action(async (paths, options) => (await import('./report/command.js')).report(paths, options));

command(
  program,
  'render',
  'Make noise-free frames for given wavefronts.',
  'render --sensor pyramid --modulation 3 --pupil pupil.fits opd.fits frames.fits',
)
  .argument('<wavefronts>', 'a FITS image or cube of wavefront path in nm')
  .argument('<out>', 'the FITS file to write')
  .addOption(
    new Option('--sensor <name>', 'what sees them')
      .choices(['pyramid', 'zernike', 'shack-hartmann', 'psf'])
      .makeOptionMandatory(),
  )
  .requiredOption('--pupil <file>', 'a FITS image of the transmission')
  .option('--padding <q>', 'pyramid: samples per λ/D (default: 4)', number)
  .option('--separation <s>', 'pyramid: distance between its pupil images, in diameters (default: 2)', number)
  .option('--modulation <r>', 'pyramid: radius in λ/D (default: 0)', number)
  .option('--modulation-points <n>', 'pyramid: points on that circle (default: 32 for every 3 λ/D)', number)
  .option(
    '--binning <b>',
    'pupil pixels across a detector pixel or a lenslet (default: pyramid 4, zernike 1, shack-hartmann 8)',
    number,
  )
  .option('--wavelength-nm <nm>', 'of the light (default: 850, and 1650 for psf)', number)
  .option('--diameter-m <m>', 'shack-hartmann: of the pupil, for slopes on the sky', number, 8)
  .option('--geometric', 'shack-hartmann: mean gradients, without diffraction')
  .addOption(json())
  .action(async (input, output, options) => (await import('./render.js')).render(input, output, options));

configured(
  program,
  'config',
  'Print the configuration that these options give.',
  'config --preset vlt > bench.toml',
).action(async (options) => (await import('./config.js')).printConfig(options));

const bench = command(program, 'bench', 'Time the real code paths.', 'bench frame --preset ghost-sim');
configured(
  bench,
  'frame',
  'Time one frame on one thread, back to back and paced.',
  'bench frame --set policy.filters=32',
).action(async (options) => (await import('./bench/frame.js')).benchFrame(options));
configured(bench, 'update', "Time one episode's training.", 'bench update --preset ghost-sim').action(async (options) =>
  (await import('./bench/update.js')).benchUpdate(options),
);
configured(bench, 'sim', 'Time closed-loop frames of the simulator.', 'bench sim --preset vlt').action(
  async (options) => (await import('./bench/sim.js')).benchSim(options),
);
configured(bench, 'engines', 'Run those three on every engine that works.', 'bench engines --preset ghost-sim').action(
  async (options) => (await import('./bench/engines.js')).benchEngines(options),
);
configured(
  bench,
  'calibration',
  "Time a calibration's modes, inverse and file.",
  'bench calibration --preset vlt',
).action(async (options) => (await import('./bench/calibration.js')).benchCalibration(options));
configured(bench, 'loop', 'Time the closed loop in real time, with the trainer running.', 'bench loop --seconds 60')
  .option('--seconds <n>', 'how long to measure', wholeNumber(1, 86_400), 60)
  .action(async (options) => (await import('./bench/loop.js')).benchLoop(options));

// A reader such as `head` may leave early.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : 2;
  } else {
    process.stderr.write(`pclb: ${(error as Error).message.replaceAll(/\s*[\r\n]+\s*/g, ' ')}\n`);
    process.exitCode = error instanceof InputError ? 2 : 1;
  }
}
