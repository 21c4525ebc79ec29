// Adaptive Optics Telemetry 2.0.0 (Gomes et al. 2024), for one loop with one sensor and one mirror.
import { encodeImage, encodePixels, type FitsImage } from './fits.js';
import { type Column, encodeTable, type Row } from './fits-table.js';
import { encodeHeader, padding, valuesIn } from './fits-units.js';

// Each column is NAME, NAME:format or NAME:format:unit; without a format it is text or a reference.
const TABLES = {
  TIME: 'TIMESTAMPS:QD:s FRAME_NUMBERS:QD:count',
  ATMOSPHERIC_PARAMETERS: `WAVELENGTH:D:m TIME_UID R0:QD:m SEEING:QD:arcsec TAU0:QD:s THETA0:QD:rad LAYERS_REL_WEIGHT
    LAYERS_HEIGHT LAYERS_LO LAYERS_WIND_SPEED LAYERS_WIND_DIRECTION TRANSFORMATION_MATRIX`,
  ABERRATIONS: 'MODES COEFFICIENTS X_OFFSETS:QD:rad Y_OFFSETS:QD:rad',
  TELESCOPES: `TYPE LATITUDE:D:deg LONGITUDE:D:deg ELEVATION:D:deg AZIMUTH:D:deg PARALLACTIC:D:deg PUPIL_MASK
    PUPIL_ANGLE:D:rad ENCLOSING_D:D:m INSCRIBED_D:D:m OBSTRUCTION_D:D:m SEGMENT_TYPE SEGMENT_SIZE:D:m SEGMENTS_X:QD:m
    SEGMENTS_Y:QD:m TRANSFORMATION_MATRIX ABERRATION_UID`,
  SOURCES: 'TYPE RIGHT_ASCENSION:D:deg DECLINATION:D:deg ELEVATION_OFFSET:D:deg AZIMUTH_OFFSET:D:deg FWHM:D:rad',
  DETECTORS: `TYPE SAMPLING_TECHNIQUE SHUTTER_TYPE FLAT_FIELD READOUT_NOISE:D:electron*s^-1*pix^-1 PIXEL_INTENSITIES
    FIELD_CENTRE_X:D:pix FIELD_CENTRE_Y:D:pix INTEGRATION_TIME:D:s COADDS:K:count DARK WEIGHT_MAP QUANTUM_EFFICIENCY:D
    PIXEL_SCALE:D:rad*pix^-1 BINNING:K:count BANDWIDTH:D:m TRANSMISSION_WAVELENGTH:QD:m TRANSMISSION:QD SKY_BACKGROUND
    GAIN:D:electron EXCESS_NOISE:D:electron FILTER BAD_PIXEL_MAP DYNAMIC_RANGE:D:dB READOUT_RATE:D:pix*s^-1
    FRAME_RATE:D:frame*s^-1 TRANSFORMATION_MATRIX`,
  SCORING_CAMERAS: 'PUPIL_MASK WAVELENGTH:D:m TRANSFORMATION_MATRIX DETECTOR_UID ABERRATION_UID',
  WAVEFRONT_SENSORS: `TYPE SOURCE_UID DIMENSIONS:K:count N_VALID_SUBAPERTURES:K:count MEASUREMENTS REF_MEASUREMENTS
    SUBAPERTURE_MASK MASK_X_OFFSETS:QD:pix MASK_Y_OFFSETS:QD:pix SUBAPERTURE_SIZE:D:pix SUBAPERTURE_INTENSITIES
    WAVELENGTH:D:m OPTICAL_GAIN TRANSFORMATION_MATRIX DETECTOR_UID ABERRATION_UID NCPA_UID`,
  WAVEFRONT_SENSORS_SHACK_HARTMANN: 'CENTROIDING_ALGORITHM CENTROID_GAINS SPOT_FWHM',
  WAVEFRONT_SENSORS_PYRAMID: 'N_SIDES:K:count MODULATION:D:m',
  WAVEFRONT_CORRECTORS: `TYPE TELESCOPE_UID N_VALID_ACTUATORS:K:count PUPIL_MASK TFZ_NUM:QD TFZ_DEN:QD
    TRANSFORMATION_MATRIX ABERRATION_UID`,
  WAVEFRONT_CORRECTORS_DM: 'ACTUATORS_X:QD:m ACTUATORS_Y:QD:m INFLUENCE_FUNCTION STROKE:D:m',
  LOOPS: `TYPE COMMANDED_UID TIME_UID STATUS COMMANDS REF_COMMANDS FRAMERATE:D:Hz DELAY:D:frame TIME_FILTER_NUM
    TIME_FILTER_DEN`,
  LOOPS_CONTROL: `INPUT_SENSOR_UID MODES MODAL_COEFFICIENTS CONTROL_MATRIX MEASUREMENTS_TO_MODES MODES_TO_COMMANDS
    INTERACTION_MATRIX COMMANDS_TO_MODES MODES_TO_MEASUREMENTS RESIDUAL_COMMANDS`,
};

export const rowReference = (uid: string): string => `ROWREF<${uid}>`;

/** An image with time as its slowest axis, which need not fit in memory. */
export interface AotSeries extends Omit<FitsImage, 'data'> {
  pieces: AsyncIterable<Float32Array>;
}

/** A cell may hold an image, which is then named after its column. */
export type AotRow = Record<string, Row[string] | FitsImage | AotSeries>;

export interface AotSystem {
  name: string;
  beginning: Date;
  end: Date;
  tables: Partial<Record<keyof typeof TABLES, AotRow>>;
}

function columnsOf(table: string): Column[] {
  return `UID ${table}`.split(/\s+/).map((column) => {
    const [name, format, unit] = column.split(':');
    return { name, format: (format || '40A') as Column['format'], unit };
  });
}

export async function* encodeAot({ name, beginning, end, tables }: AotSystem): AsyncGenerator<Buffer> {
  const [from, to] = [beginning, end].map((date) => date.toISOString().slice(0, -1));
  yield encodeHeader('PRIMARY', [], {
    'AOT-VERS': '2.0.0',
    TIMESYS: 'UTC',
    'AO-MODE': 'SCAO',
    'SYS-NAME': name,
    'DATE-BEG': from,
    'DATE-END': to,
  });

  const images: (FitsImage | AotSeries)[] = [];
  const withReference = ([column, value]: [string, AotRow[string]]): [string, Row[string]] => {
    if (typeof value !== 'object' || value instanceof Float64Array) return [column, value];
    images.push({ ...value, header: { EXTNAME: column, ...value.header } });
    return [column, `INTREF<${column}>`];
  };
  for (const [table, columns] of Object.entries(TABLES)) {
    const row = tables[table as keyof typeof TABLES];
    yield* encodeTable(
      `AOT_${table}`,
      columnsOf(columns),
      row ? [Object.fromEntries(Object.entries(row).map(withReference))] : [],
    );
  }
  for (const image of images) {
    if ('data' in image) {
      yield* encodeImage(image);
      continue;
    }
    yield encodeHeader('IMAGE', image.shape, image.header);
    for await (const piece of image.pieces) yield encodePixels(piece);
    yield padding(4 * valuesIn(image.shape));
  }
}
