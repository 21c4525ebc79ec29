// The cards and images in which a calibration's file holds its pupil images, registration and optical model.
import { z } from 'zod';
import { rowsOf } from '../compute/index.js';
import { type FitsImage, FormatError, type Header } from '../formats/index.js';
import { type BenchDescription, liesInFrame, pupilImage, type PupilImage, signalProblem } from '../hal/index.js';
import { registrationSchema } from '../optics/index.js';
import { type Bundle, calibratedCamera } from './calibration.js';
import { opticalModelSchema } from './optical-model.js';

type Survey = Pick<Bundle, 'pupils' | 'registration' | 'model'>;

const surveySchema = z.object({
  pupils: z.array(pupilImage).min(1).max(8).optional(),
  registration: registrationSchema.extend({ errorPitches: z.number() }).optional(),
  model: opticalModelSchema.optional(),
});

const table = (EXTNAME: string, rows: number[][]): FitsImage => ({
  header: { EXTNAME },
  shape: [rows.length, rows[0].length],
  data: Float32Array.from(rows.flat()),
});

const pupilTable = (name: string, pupils: PupilImage[]): FitsImage =>
  table(
    name,
    pupils.map(({ y, x, diameter }) => [y, x, diameter]),
  );

export function surveyParts({ pupils, registration, model }: Survey): { header: Header; images: FitsImage[] } {
  const [header, images]: [Header, FitsImage[]] = [{}, pupils ? [pupilTable('PUPILS', pupils)] : []];
  if (registration) {
    const { isFlipped, turnDeg: TURN, scale: SCALE, shiftPitches, errorPitches: REG_ERR } = registration;
    Object.assign(header, {
      FLIPPED: Number(isFlipped),
      TURN,
      SCALE,
      SHIFT_Y: shiftPitches[0],
      SHIFT_X: shiftPitches[1],
      REG_ERR,
    });
  }
  if (model) {
    const { lampWavelengthNm: LAMP_NM, lampObstruction: LAMP_OBS, gain: DM_GAIN, quadraticPerUm: QUADRAT } = model;
    Object.assign(header, {
      SEPARAT: model.separation,
      LAMP_NM,
      LAMP_OBS,
      DM_GAIN,
      QUADRAT,
      CAM_GAIN: model.countsPerElectron,
    });
    const gains = rowsOf(Float32Array.from(model.gains), Math.sqrt(model.gains.length));
    images.push(
      pupilTable('FITTED_PUPILS', model.pupils),
      table(
        'GAINS',
        gains.map((row) => [...row]),
      ),
      table(
        'INFLUENCE',
        model.influence.map(({ coupling, weight }) => [coupling, weight]),
      ),
      table('STATIC', [model.staticNm]),
    );
  }
  return { header, images };
}

export function surveyIn(header: Header, images: FitsImage[], { camera, mirror }: BenchDescription): Survey {
  const rows = (name: string): number[][] | undefined => {
    const image = images.find(({ header: { EXTNAME }, data }) => EXTNAME === name && data.length > 0);
    return image && rowsOf(image.data, image.shape.at(-1)!).map((row) => [...row]);
  };
  const pupilsIn = (name: string) => rows(name)?.map(([y, x, diameter]) => ({ y, x, diameter }));
  const registration = {
    isFlipped: header.FLIPPED === 1,
    turnDeg: header.TURN,
    scale: header.SCALE,
    shiftPitches: [header.SHIFT_Y, header.SHIFT_X],
    errorPitches: header.REG_ERR,
  };
  const model = {
    pupils: pupilsIn('FITTED_PUPILS'),
    separation: header.SEPARAT,
    lampWavelengthNm: header.LAMP_NM,
    lampObstruction: header.LAMP_OBS,
    gain: header.DM_GAIN,
    gains: rows('GAINS')?.flat(),
    influence: rows('INFLUENCE')?.map(([coupling, weight]) => ({ coupling, weight })),
    quadraticPerUm: header.QUADRAT,
    staticNm: rows('STATIC')?.flat(),
    countsPerElectron: header.CAM_GAIN,
  };
  const { data: survey, error } = surveySchema.safeParse({
    pupils: pupilsIn('PUPILS'),
    registration: 'TURN' in header ? registration : undefined,
    model: 'LAMP_NM' in header ? model : undefined,
  });
  if (error) throw new FormatError(`its ${error.issues[0].path.slice(0, 2).join(' ')} is not valid`);
  if (survey.model && survey.model.gains.length !== mirror.geometry.actuatorMap.length)
    throw new FormatError('image GAINS is for another mirror');
  const seen = [...(survey.pupils ?? []), ...(survey.model?.pupils ?? [])];
  if (!seen.every((pupil) => liesInFrame(pupil, camera.shape)) || signalProblem(calibratedCamera(camera, survey)))
    throw new FormatError("its pupil images do not fit this bench's frames");
  return survey;
}
