import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { emptyFolder } from '../../tests/support/folders.js';
import { recordedVibration } from './maps.js';

it('takes the columns and the unit of a recorded vibration from its heading', () => {
  const path = `${emptyFolder()}/vibration.csv`;
  writeFileSync(path, 'time (s),tilt (um),tip (um)\r\n0.000,1,2\r\n0.001,0,0\r\n0.002,-1,-2\r\n');
  expect([...recordedVibration(path)]).toEqual([2000, 1000, 0, 0, -2000, -1000]);
});
