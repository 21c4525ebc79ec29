// uPlot in a card that it fills.
import { useEffect, useRef } from 'preact/hooks';
import uPlot from 'uplot';

export const COLOURS = { first: '#4cc2ff', second: '#ffb454', bad: '#ff6b6b', faint: '#8b98a9', grid: '#232c38' };

interface ChartProps {
  title: string;
  unit: string;
  data: uPlot.AlignedData;
  series: uPlot.Series[];
  scales?: uPlot.Scales;
  /** Lines at these x, over this share of the height. */
  marks?: { x: number; colour: string; share: number }[];
  wide?: boolean;
  isOld?: boolean;
}

const tick = (value: number | null): string =>
  value === null
    ? ''
    : value !== 0 && Math.abs(value) < 1e-3
      ? value.toExponential(0)
      : String(Number(value.toPrecision(4)));
const axis = (size: number): uPlot.Axis => ({
  stroke: COLOURS.faint,
  font: '11px system-ui',
  size,
  space: size > 30 ? 24 : 45,
  grid: { stroke: COLOURS.grid, width: 1 },
  ticks: { show: false },
  values: (_, splits) => splits.map(tick),
});
// A logarithmic axis is ruled at its decades only.
const decades: uPlot.Axis = {
  splits: (_, __, low, high) =>
    Array.from(
      { length: Math.round(Math.log10(high / low)) + 1 },
      (_, step) => 10 ** (Math.ceil(Math.log10(low) - 1e-9) + step),
    ),
  filter: (_, splits) => splits,
};

export function Chart({ title, unit, data, series, scales, marks = [], wide, isOld }: ChartProps) {
  const holder = useRef<HTMLDivElement>(null);
  const live = useRef<{ plot?: uPlot; marks: typeof marks }>({ marks });
  live.current.marks = marks;

  useEffect(() => {
    const drawMarks = (plot: uPlot): void => {
      const { top, height, left, width } = plot.bbox;
      for (const { x, colour, share } of live.current.marks) {
        const at = plot.valToPos(x, 'x', true);
        plot.ctx.fillStyle = colour;
        if (at >= left && at <= left + width)
          plot.ctx.fillRect(at, top + (1 - share) * height, devicePixelRatio, share * height);
      }
    };
    const options: uPlot.Options = {
      width: 0,
      height: 0,
      legend: { show: false },
      cursor: { show: false },
      padding: [8, 14, 0, 0],
      axes: [axis(24), { ...axis(44), ...(scales?.y?.distr === 3 && decades) }],
      scales: { ...scales, x: { time: false, ...scales?.x } },
      series: [{}, ...series.map((line) => ({ width: 1.5, points: { show: false }, ...line }))],
      hooks: { draw: [drawMarks] },
    };
    const plot = (live.current.plot = new uPlot(options, data, holder.current!));
    const resizer = new ResizeObserver(([{ contentRect }]) => plot.setSize(contentRect));
    resizer.observe(holder.current!);
    return () => {
      resizer.disconnect();
      plot.destroy();
    };
  }, []);
  useEffect(() => live.current.plot?.setData(data));

  return (
    <figure class={`card chart ${wide ? 'wide' : ''} ${isOld ? 'old' : ''}`}>
      <figcaption>
        <h2>{title}</h2> <small>{unit}</small>
        <span class="keys">
          {series.map(
            ({ label, stroke }) => label && <small style={{ color: stroke as string }}>{label as string}</small>,
          )}
        </span>
      </figcaption>
      <div ref={holder} role="img" aria-label={title} />
    </figure>
  );
}
