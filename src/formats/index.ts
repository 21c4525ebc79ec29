export { type AotSeries, encodeAot, rowReference } from './aot.js';
export { digest } from './digest.js';
export { decodePixels, encodeImage, encodePixels, type FitsImage, readFits, writeFits } from './fits.js';
export { type Column, decodeRows, encodeTable, encodeTableHeader, type Row, rowBytes } from './fits-table.js';
export { encodeHeader, type FitsUnit, type Header, padding, scanFits, valuesIn } from './fits-units.js';
export { FormatError } from './format-error.js';
export { readDecoded } from './read-decoded.js';
export { isSafetensors, readSafetensors, type Safetensors, writeSafetensors } from './safetensors.js';
export { type Bytes, UNFINISHED, writeWhole } from './write-whole.js';
