/** Zernike polynomials from tip on, in Noll's order, on a square grid that the unit circle fills. Not normalised. */
export function* zernikePolynomials(pixels: number): Generator<Float64Array> {
  const polar = (convert: (y: number, x: number) => number): Float64Array =>
    Float64Array.from({ length: pixels ** 2 }, (_, pixel) =>
      convert((2 * Math.floor(pixel / pixels) + 1) / pixels - 1, (2 * (pixel % pixels) + 1) / pixels - 1),
    );
  const [radii, angles] = [polar((y, x) => Math.min(1, Math.hypot(y, x))), polar(Math.atan2)];
  // Radial parts of the last two orders, by azimuthal order. The recurrence stays exact where the explicit sum cancels.
  let [older, old]: (Float64Array | undefined)[][] = [[], [radii.map(() => 1)]];
  for (let order = 1, noll = 2; ; order++) {
    const radial: typeof old = [];
    for (let m = order % 2; m <= order; m += 2) {
      const [below, above, before] = [old[Math.abs(m - 1)]!, old[m + 1], older[m]];
      const part = (radial[m] = radii.map(
        (radius, pixel) => radius * (below[pixel] + (above?.[pixel] ?? 0)) - (before?.[pixel] ?? 0),
      ));
      for (let twin = 0; twin < (m === 0 ? 1 : 2); twin++) {
        const wave = noll++ % 2 === 0 || m === 0 ? Math.cos : Math.sin;
        yield part.map((value, pixel) => value * wave(m * angles[pixel]));
      }
    }
    [older, old] = [old, radial];
  }
}
