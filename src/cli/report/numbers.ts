// The report's numbers as CSV and FITS. The layouts are in docs/files.md.
import { csvFormat } from 'd3-dsv';
import { type FitsImage, writeFits } from '../../formats/index.js';
import type { Cell, Contrast } from './summary.js';

const csv = (rows: object[]): string => `${csvFormat(rows)}\n`;

export function csvFiles(cells: Cell[], contrasts: Contrast[]): Record<string, string> {
  const runs = cells.flatMap((cell) => cell.runs);
  return {
    'runs.csv': csv(
      runs.map(({ controller, r0M, seed, strehl, seconds, integrator, learning }) => ({
        controller,
        r0M,
        seed,
        strehl,
        seconds,
        gain: integrator?.gain,
        leak: integrator?.leak,
        modeShare: integrator?.modeShare,
        ...learning,
      })),
    ),
    'episodes.csv': csv(
      runs.flatMap(({ controller, r0M, seed, episodes }) =>
        episodes.map((episode, index) => ({ controller, r0M, seed, episode: index + 1, ...episode })),
      ),
    ),
    'contrast.csv': csv(
      contrasts.flatMap(({ series, r0M, camera, profile }) =>
        profile.map(({ separation, contrast }) => ({
          controller: series,
          r0M,
          camera,
          separationLambdaOverD: separation,
          contrast,
        })),
      ),
    ),
  };
}

/** The units of one cell share an EXTVER. */
export function fitsFile(cells: Cell[]): Uint8Array {
  const units = cells.flatMap(({ controller, r0M, runs, strehl, exposure }, index) => {
    const unit = (name: string, shape: number[], values: number[], cards = {}): FitsImage => ({
      header: {
        EXTNAME: name.toUpperCase(),
        EXTVER: index + 1,
        CONTROL: controller,
        R0_M: r0M,
        STREHL: strehl.mean,
        ...cards,
      },
      shape,
      data: Float32Array.from(values),
    });
    const byEpisode = (quantity: 'strehl' | 'reward'): FitsImage =>
      unit(
        quantity,
        [runs.length, runs[0].episodes.length],
        runs.flatMap(({ episodes }) => episodes.map((episode) => episode[quantity])),
      );
    const { side, samplesPerLambdaOverD, images } = exposure;
    return [
      byEpisode('strehl'),
      byEpisode('reward'),
      ...Object.entries(images).map(([name, image]) =>
        unit(name, [side, side], image, { SAMPLING: samplesPerLambdaOverD }),
      ),
    ];
  });
  return writeFits([{ header: { FORMAT: 'pclb-report', VERSION: 1 }, shape: [], data: new Float32Array() }, ...units]);
}
