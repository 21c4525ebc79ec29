// A recording with its calibration as an AOT file. Commands are wavefront path in metres; the sensor's signal is by valid subaperture.
import type { Calibration } from '../calibration/index.js';
import { Engine, joinRows, rowsOf } from '../compute/index.js';
import { SELECTABLE } from '../controllers/index.js';
import { type AotSeries, encodeAot, type FitsImage, rowReference } from '../formats/index.js';
import { type BenchDescription, signalProcessing, signalProgram } from '../hal/index.js';
import { actuatorCells } from '../optics/index.js';
import type { RecordedStream } from '../protocol/index.js';
import type { Recording } from './recording.js';

function pick(values: Float32Array, indices: number[], scale = 1): Float32Array {
  const picked = new Float32Array(indices.length);
  for (let place = 0; place < picked.length; place++) picked[place] = scale * values[indices[place]];
  return picked;
}

const transposed = (rows: Float32Array[]): Float32Array =>
  joinRows(Array.from(rows[0], (_, column) => Float32Array.from(rows, (row) => row[column])));
const image = (shape: number[], data: Float32Array, BUNIT?: string): FitsImage => ({
  header: BUNIT ? { BUNIT } : {},
  shape,
  data,
});

async function timesOf(recording: Recording) {
  const [times, frames] = [new Float64Array(recording.frames), new Float64Array(recording.frames)];
  let [index, closed] = [0, 0];
  for await (const { TIME, FRAME, CONTROLLER } of recording.rows()) {
    times[index] = Number(TIME);
    frames[index++] = Number(FRAME);
    closed += Number(SELECTABLE.includes(String(CONTROLLER)));
  }
  return { times, frames, isMostlyClosed: 2 * closed > index };
}

export async function asAot(
  recording: Recording,
  { bundle, basis, sensor }: Calibration,
  { mirror, camera }: BenchDescription,
): Promise<AsyncIterable<Buffer>> {
  const { diameterM, obstruction, actuatorMap, actuatorsAcross: across } = mirror.geometry;
  const cells = actuatorCells(actuatorMap);
  const valid = actuatorCells(Uint8Array.from(sensor?.validPixels ?? []));
  const dimensions = camera.signal === 'pixels' ? 1 : 2;
  const signalShape = [dimensions, valid.length / dimensions];
  const [height, width] = signalProcessing(camera).shape;
  // The place of each subaperture among the valid ones, or -1.
  const mask = new Float32Array((height * width) / dimensions).fill(-1);
  valid.slice(0, signalShape[1]).forEach((cell, place) => (mask[cell] = place));
  const unitM = mirror.unitNm / 1e9;
  const { times, frames, isMostlyClosed } = await timesOf(recording);
  const positions = (line: (cell: number) => number): Float64Array =>
    Float64Array.from(cells, (cell) => (line(cell) / (across - 1) - 0.5) * diameterM);
  const byMode = (matrix: Float32Array, count: number, indices: number[], scale = 1): Float32Array[] =>
    rowsOf(matrix, matrix.length / count)
      .slice(0, basis.count)
      .map((row) => pick(row, indices, scale));

  async function* converted(
    stream: RecordedStream,
    convert: (frame: Float32Array) => Float32Array,
  ): AotSeries['pieces'] {
    for (const frame of recording.arrays(stream)) yield convert(frame);
  }

  async function* measurements(): AotSeries['pieces'] {
    const reader = await new Engine().compile(signalProgram(camera));
    try {
      for (const pixels of recording.arrays('sensor'))
        yield pick((await reader.run({ pixels, dark: sensor!.dark, valid: sensor!.validPixels })).signal, valid);
    } finally {
      await reader.release();
    }
  }

  function series(
    stream: RecordedStream,
    shape: number[],
    pieces: AotSeries['pieces'],
    BUNIT?: string,
  ): AotSeries | undefined {
    const header = { TIME_UID: rowReference('loop'), ...(BUNIT && { BUNIT }) };
    return recording.streams.includes(stream) ? { header, shape: [recording.frames, ...shape], pieces } : undefined;
  }
  const commands = (stream: RecordedStream): AotSeries | undefined =>
    series(
      stream,
      [cells.length],
      converted(stream, (frame) => pick(frame, cells, unitM)),
      'm',
    );
  const hasLenslets = camera.signal === 'centroids';

  return encodeAot({
    name: 'pclb-rtc',
    beginning: new Date(1000 * times[0]),
    end: new Date(1000 * times[times.length - 1]),
    tables: {
      TIME: { UID: 'loop', TIMESTAMPS: times, FRAME_NUMBERS: frames },
      TELESCOPES: {
        UID: 'telescope',
        TYPE: 'Main Telescope',
        SEGMENT_TYPE: 'Monolithic',
        ENCLOSING_D: diameterM,
        INSCRIBED_D: diameterM,
        OBSTRUCTION_D: obstruction * diameterM,
      },
      SOURCES: { UID: 'star', TYPE: 'Natural Guide Star' },
      DETECTORS: {
        UID: 'camera',
        FRAME_RATE: Number(recording.header.RATE_HZ),
        PIXEL_INTENSITIES: series(
          'sensor',
          camera.shape,
          converted('sensor', (frame) => frame),
        ),
        DARK: sensor && image(camera.shape, sensor.dark),
        WEIGHT_MAP: sensor && dimensions === 1 ? image(camera.shape, sensor.validPixels) : undefined,
      },
      WAVEFRONT_SENSORS: {
        UID: 'sensor',
        // AOT knows no Zernike sensor, which is therefore a pyramid of one side.
        TYPE: hasLenslets ? 'Shack-Hartmann' : 'Pyramid',
        SOURCE_UID: rowReference('star'),
        DETECTOR_UID: rowReference('camera'),
        DIMENSIONS: dimensions,
        N_VALID_SUBAPERTURES: signalShape[1],
        SUBAPERTURE_MASK: sensor && image([height / dimensions, width], mask),
        MEASUREMENTS: sensor && series('sensor', signalShape, measurements(), hasLenslets ? 'pix' : undefined),
        REF_MEASUREMENTS: sensor && image(signalShape, pick(sensor.reference, valid)),
      },
      ...(hasLenslets
        ? { WAVEFRONT_SENSORS_SHACK_HARTMANN: { UID: 'sensor', CENTROIDING_ALGORITHM: 'Centre of gravity' } }
        : { WAVEFRONT_SENSORS_PYRAMID: { UID: 'sensor', N_SIDES: camera.pupils.length } }),
      WAVEFRONT_CORRECTORS: {
        UID: 'mirror',
        TYPE: 'Deformable Mirror',
        TELESCOPE_UID: rowReference('telescope'),
        N_VALID_ACTUATORS: cells.length,
      },
      WAVEFRONT_CORRECTORS_DM: {
        UID: 'mirror',
        ACTUATORS_X: positions((cell) => cell % across),
        ACTUATORS_Y: positions((cell) => Math.floor(cell / across)),
        STROKE: (mirror.strokeMax - mirror.strokeMin) * unitM,
      },
      LOOPS: {
        UID: 'loop',
        TYPE: 'Control Loop',
        COMMANDED_UID: rowReference('mirror'),
        TIME_UID: rowReference('loop'),
        STATUS: isMostlyClosed ? 'Closed' : 'Open',
        COMMANDS: commands('command'),
        REF_COMMANDS: image([cells.length], pick(bundle.flat, cells, unitM), 'm'),
        FRAMERATE: Number(recording.header.RATE_HZ),
        DELAY: bundle.delayFrames ?? Number(recording.header.DELAY),
      },
      LOOPS_CONTROL: {
        UID: 'loop',
        INPUT_SENSOR_UID: rowReference('sensor'),
        // An observation is signed to cancel the error, and these are the error itself.
        MODAL_COEFFICIENTS: series(
          'coefficients',
          [basis.count],
          converted('coefficients', (frame) => frame.map((value) => -unitM * value)),
          'm',
        ),
        RESIDUAL_COMMANDS: commands('action'),
        MODES_TO_COMMANDS: image([cells.length, basis.count], transposed(byMode(basis.commands, basis.count, cells))),
        COMMANDS_TO_MODES: image([basis.count, cells.length], joinRows(byMode(basis.analysers, basis.count, cells))),
        MEASUREMENTS_TO_MODES:
          sensor &&
          image([basis.count, ...signalShape], joinRows(byMode(sensor.reconstructor, basis.count, valid, unitM))),
        MODES_TO_MEASUREMENTS:
          bundle.interaction &&
          image(
            [...signalShape, basis.count],
            transposed(byMode(bundle.interaction, bundle.modes!.count, valid, 1 / unitM)),
          ),
      },
    },
  });
}
