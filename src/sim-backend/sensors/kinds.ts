import { pyramid } from './pyramid.js';
import { shackHartmann } from './shack-hartmann.js';
import { zernike } from './zernike.js';

export const SENSORS = { pyramid, zernike, 'shack-hartmann': shackHartmann };
