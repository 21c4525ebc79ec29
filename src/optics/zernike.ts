/** Zernike polynomials from tip on, in Noll's order, on a square grid that the unit circle fills. Not normalised. */
export function* zernikePolynomials(pixels: number): Generator<Float64Array> {
  const polar = (convert: (y: number, x: number) => number): Float64Array =>
    Float64Array.from({ length: pixels ** 2 }, (_, pixel) =>
      convert((2 * Math.floor(pixel / pixels) + 1) / pixels - 1, (2 * (pixel % pixels) + 1) / pixels - 1),
    );
  const [radii, angles] = [polar((y, x) => Math.min(1, Math.hypot(y, x))), polar(Math.atan2)];
  const none = new Float64Array(radii.length);
  // The cosine and the sine of each azimuthal order.
  const waves: Float64Array[][] = [];
  // Radial parts of the last two orders, by azimuthal order. The recurrence stays exact where the explicit sum cancels.
  let [older, old]: (Float64Array | undefined)[][] = [[], [radii.map(() => 1)]];
  for (let order = 1, noll = 2; ; order++) {
    const radial: typeof old = [];
    for (let m = order % 2; m <= order; m += 2) {
      const [below, above, before] = [old[Math.abs(m - 1)]!, old[m + 1] ?? none, older[m] ?? none];
      const part = (radial[m] = new Float64Array(radii.length));
      for (let pixel = 0; pixel < part.length; pixel++)
        part[pixel] = radii[pixel] * (below[pixel] + above[pixel]) - before[pixel];
      waves[m] ??= [Math.cos, Math.sin].map((wave) => angles.map((angle) => wave(m * angle)));
      for (let twin = 0; twin < (m === 0 ? 1 : 2); twin++) {
        const values = waves[m][noll++ % 2 === 0 || m === 0 ? 0 : 1].slice();
        for (let pixel = 0; pixel < part.length; pixel++) values[pixel] *= part[pixel];
        yield values;
      }
    }
    [older, old] = [old, radial];
  }
}
