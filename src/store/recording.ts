// Reads a recording from its pieces, or from one exported file, a little at a time.
import { closeSync, fstatSync, openSync, readSync } from 'node:fs';
import { setImmediate as yieldToEvents } from 'node:timers/promises';
import { InputError, reasonOf } from '../errors.js';
import {
  decodePixels,
  decodeRows,
  encodeHeader,
  encodeTableHeader,
  type FitsUnit,
  FormatError,
  type Header,
  padding,
  type Row,
  rowBytes,
  scanFits,
  valuesIn,
} from '../formats/index.js';
import { models, type RecordedStream } from '../protocol/index.js';
import { COLUMNS, FORMAT, TABLE, VERSION } from './recording-layout.js';

const CHUNK_BYTES = 2 ** 20;
const STRUCTURE = /^(SIMPLE|BITPIX|NAXIS|EXTEND)/;

interface Piece {
  path: string;
  bytes: number;
  units: Map<string, FitsUnit>;
}

function withFile<Outcome>(
  path: string,
  use: (read: (offset: number, length: number) => Buffer, size: number) => Outcome,
): Outcome {
  let file: number | undefined;
  try {
    const opened = (file = openSync(path, 'r'));
    const read = (offset: number, length: number): Buffer => {
      const bytes = Buffer.allocUnsafe(length);
      return bytes.subarray(0, readSync(opened, bytes, 0, length, offset));
    };
    return use(read, fstatSync(opened).size);
  } catch (error) {
    throw new InputError(`cannot read ${path}: ${reasonOf(error)}`, { cause: error });
  } finally {
    if (file !== undefined) closeSync(file);
  }
}

const scanPiece = (path: string): Piece =>
  withFile(path, (read, bytes) => {
    const [primary, ...extensions] = scanFits(read, bytes);
    const { header } = primary;
    const units = new Map([['', primary], ...extensions.map((unit) => [String(unit.header.EXTNAME), unit] as const)]);
    if (header.FORMAT !== FORMAT || !units.has(TABLE)) throw new FormatError('this is not a pclb recording');
    if (header.VERSION !== VERSION)
      throw new FormatError(`it has format version ${header.VERSION}, and this release reads ${VERSION}`);
    const uneven = extensions.find(
      (unit) =>
        unit.shape[0] !== units.get(TABLE)!.shape[0] || (unit.header.EXTNAME !== TABLE && unit.header.BITPIX !== -32),
    );
    if (uneven) throw new FormatError(`its ${uneven.header.EXTNAME} is not float32 with one entry for each frame`);
    return { path, bytes, units };
  });

export class Recording {
  readonly header: Header;
  readonly streams: RecordedStream[];
  readonly frames: number;
  readonly bytes: number;

  private constructor(private readonly pieces: Piece[]) {
    const [{ units }] = pieces;
    this.header = units.get('')!.header;
    this.streams = models.recordedStream.options.filter((name) =>
      pieces.every((piece) => piece.units.has(name.toUpperCase())),
    );
    this.frames = pieces.reduce((sum, piece) => sum + piece.units.get(TABLE)!.shape[0], 0);
    this.bytes = pieces.reduce((sum, piece) => sum + piece.bytes, 0);
  }

  /** There must be at least one path. */
  static async open(paths: string[]): Promise<Recording> {
    const pieces: Piece[] = [];
    for (const path of paths) {
      pieces.push(scanPiece(path));
      await yieldToEvents();
    }
    return new Recording(pieces);
  }

  /** Of one frame. */
  shapeOf(stream: RecordedStream): number[] {
    return this.pieces[0].units.get(stream.toUpperCase())!.shape.slice(1);
  }

  /** A night's rows take seconds to decode, and the server must answer meanwhile. */
  async *rows(): AsyncGenerator<Row> {
    for (const { header, bytes } of this.chunks(TABLE)) {
      yield* decodeRows(header, COLUMNS, bytes);
      await yieldToEvents();
    }
  }

  *arrays(stream: RecordedStream): Generator<Float32Array> {
    const size = valuesIn(this.shapeOf(stream));
    for (const { header, bytes } of this.chunks(stream.toUpperCase())) {
      const values = decodePixels(header, bytes);
      for (let start = 0; start < values.length; start += size) yield values.subarray(start, start + size);
    }
  }

  *asOneFile(): Generator<Buffer> {
    yield encodeHeader(
      'PRIMARY',
      [],
      Object.fromEntries(Object.entries(this.header).filter(([key]) => !STRUCTURE.test(key))),
    );
    yield encodeTableHeader(TABLE, COLUMNS, this.frames);
    for (const { bytes } of this.chunks(TABLE)) yield bytes;
    yield padding(this.frames * rowBytes(COLUMNS));
    for (const stream of this.streams) {
      const [shape, EXTNAME] = [[this.frames, ...this.shapeOf(stream)], stream.toUpperCase()];
      yield encodeHeader('IMAGE', shape, { EXTNAME });
      for (const { bytes } of this.chunks(EXTNAME)) yield bytes;
      yield padding(4 * valuesIn(shape));
    }
  }

  /** Whole frames. No file stays open between two chunks, since a reader may leave at any time. */
  private *chunks(name: string): Generator<{ header: Header; bytes: Buffer }> {
    for (const { path, units } of this.pieces) {
      const { header, shape, start } = units.get(name)!;
      const frameBytes = (name === TABLE ? 1 : 4) * valuesIn(shape.slice(1));
      const step = Math.ceil(CHUNK_BYTES / frameBytes);
      for (let frame = 0; frame < shape[0]; frame += step) {
        const length = Math.min(step, shape[0] - frame) * frameBytes;
        yield { header, bytes: withFile(path, (read) => read(start + frame * frameBytes, length)) };
      }
    }
  }
}
