// A live image with its colour bar, its units and its age.
import { interpolateInferno, interpolateRdBu, interpolateViridis } from 'd3-scale-chromatic';
import { useEffect, useRef } from 'preact/hooks';
import { ageS, isOld, type Viewed, views } from './link.js';

const DECADES = 5;
const PALETTES = {
  level: interpolateViridis,
  signed: (share: number) => interpolateRdBu(1 - share),
  logarithmic: interpolateInferno,
};

type Scale = keyof typeof PALETTES;

/** The next of 1, 2, 5, 10 and so on, so that the scale holds still. */
function roundedUp(value: number): number {
  const power = 10 ** Math.floor(Math.log10(value || 1));
  return [1, 2, 5, 10].map((step) => Number((step * power).toPrecision(1))).find((limit) => limit >= value) ?? 1;
}

function limitsOf(values: Float32Array | undefined, scale: Scale): [low: number, high: number] {
  if (scale === 'logarithmic') return [-DECADES, 0];
  const largest = roundedUp(values?.reduce((most, value) => Math.max(most, Math.abs(value) || 0), 0) ?? 1);
  return [scale === 'signed' ? -largest : 0, largest];
}

// Each colour as the four bytes of a pixel.
function tableOf(scale: Scale): Uint32Array {
  const context = new OffscreenCanvas(256, 1).getContext('2d')!;
  for (let step = 0; step < 256; step++) {
    context.fillStyle = PALETTES[scale](step / 255);
    context.fillRect(step, 0, 1, 1);
  }
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}
const TABLES = { level: tableOf('level'), signed: tableOf('signed'), logarithmic: tableOf('logarithmic') };

function Age({ stream }: { stream: Viewed }) {
  const seconds = ageS(stream);
  return (
    <span class={isOld(stream) ? 'age old' : 'age'}>
      {seconds === undefined ? 'no data' : `${seconds.toFixed(seconds < 10 ? 1 : 0)} s old`}
    </span>
  );
}

export function Picture({
  title,
  stream,
  scale,
  unit,
  factor = 1,
}: {
  title: string;
  stream: Viewed;
  scale: Scale;
  unit: string;
  factor?: number;
}) {
  const canvas = useRef<HTMLCanvasElement>(null);
  const view = views[stream].value;
  const values = view?.values.map((value) => (scale === 'logarithmic' ? Math.log10(value) : factor * value));
  const [low, high] = limitsOf(values, scale);
  useEffect(() => {
    if (!view || !values) return;
    const [height, width] = view.shape;
    const image = new ImageData(width, height);
    const pixels = new Uint32Array(image.data.buffer);
    values.forEach((value, pixel) => {
      if (scale !== 'signed' || views.actuators.peek()?.values[pixel] !== 0)
        pixels[pixel] = TABLES[scale][Math.round(255 * Math.min(1, Math.max(0, (value - low) / (high - low))))];
    });
    Object.assign(canvas.current!, { width, height }).getContext('2d')!.putImageData(image, 0, 0);
  });
  const stops = Array.from({ length: 9 }, (_, stop) => PALETTES[scale](stop / 8));
  return (
    <figure class="card picture">
      <figcaption>
        <h2>{title}</h2> <small>{unit}</small> <Age stream={stream} />
      </figcaption>
      <canvas ref={canvas} role="img" aria-label={title} />
      <div class="bar" style={{ backgroundImage: `linear-gradient(to top, ${stops.join()})` }} />
      <div class="ticks">
        {[high, (high + low) / 2, low].map((tick) => (
          <span>{tick}</span>
        ))}
      </div>
    </figure>
  );
}
