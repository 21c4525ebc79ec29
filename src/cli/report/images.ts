// The long exposures as pictures, and their colour scale.
import * as Plot from '@observablehq/plot';
import { encode } from 'fast-png';
import type { Markup } from './markup.js';
import { draw, logAxis } from './plot.js';
import type { Cell } from './summary.js';

const PSF_COLOURS = { type: 'log', domain: [1e-5, 1], scheme: 'inferno', clamp: true } satisfies Plot.ScaleOptions;

/** As a PNG in a data URL, with y upwards. */
export function psfImage({ exposure: { side, images } }: Cell): string {
  const colours = Plot.scale({ color: PSF_COLOURS });
  const data = Buffer.concat(
    images.psf.map((_, pixel) => {
      const value = images.psf[(side - 1 - Math.floor(pixel / side)) * side + (pixel % side)];
      return Buffer.from((colours.apply(Math.max(value, Number.MIN_VALUE)) as string).slice(1), 'hex');
    }),
  );
  return `data:image/png;base64,${Buffer.from(encode({ width: side, height: side, channels: 3, data })).toString('base64')}`;
}

export function psfColourBar(): Markup {
  const [low, high] = PSF_COLOURS.domain;
  const steps = 100;
  const level = (step: number): number => low * (high / low) ** (step / steps);
  const bands = Array.from({ length: steps }, (_, step) => ({ from: level(step), to: level(step + 1) }));
  return draw('Colour scale of the images', {
    width: 420,
    height: 62,
    marginBottom: 42,
    x: { ...logAxis(PSF_COLOURS.domain), label: "Intensity over a perfect star's peak" },
    color: PSF_COLOURS,
    marks: [Plot.rectX(bands, { x1: 'from', x2: 'to', fill: 'from', stroke: 'from' })],
  });
}
