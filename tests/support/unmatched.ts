// The tiny bench with a lamp that is unlike its sky, and a mirror and a camera that are not as described.
export const FITTED_PUPILS = [
  { y: 8.3, x: 9.1, diameter: 11.4 },
  { y: 8.1, x: 24.2, diameter: 11.4 },
  { y: 23.2, x: 9.2, diameter: 11.4 },
  { y: 23.4, x: 24, diameter: 11.4 },
];

export const asSetting = (pupils: typeof FITTED_PUPILS): string =>
  `[${pupils.map(({ y, x, diameter }) => `{y=${y},x=${x},diameter=${diameter}}`).join(',')}]`;

export const UNMATCHED = [
  'bench.obstruction=0.3',
  'bench.lampWavelengthNm=650',
  'bench.skyBandNm=[700,900]',
  ...[
    'smoothRim=true',
    'spiderWidth=0.02',
    'lamp.obstruction=0',
    'lamp.magnitude=1',
    'sky.magnitude=6',
    'mirrorFlipped=true',
    'mirrorRotationDeg=-125',
    'mirrorScale=1.03',
    'mirrorShiftPitches=[0.3,-0.2]',
    'influence=[{coupling=0.2,weight=1.3},{coupling=0.5,weight=-0.3}]',
    'gainScatter=0.08',
    'quadraticPerUm=0.04',
    'errors.sensorNm=[0,0,30,-40]',
    'sensor.separation=1.32',
    'sensor.frameShape=[32,34]',
    `sensor.pupils=${asSetting(FITTED_PUPILS)}`,
    'sensor.countsPerElectron=2',
    'sensor.biasElectrons=100',
    'sensor.readNoiseElectrons=1',
    'sensor.flatFieldScatter=0.02',
    'sensor.wholeCounts=true',
  ].map((setting) => `simulator.${setting}`),
];
