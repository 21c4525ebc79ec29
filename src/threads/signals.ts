// The two shared words by which a worker is stopped. The main thread writes the first and the worker the second.
// A worker that is terminated inside the tensor runtime aborts the whole process, so none ever is.
export const STOP_REQUESTED = 0;
export const STOP_ACKNOWLEDGED = 1;

export interface WorkerData<Options> {
  signals: Int32Array;
  options: Options;
}
