import { type Logger, pino } from 'pino';

/** JSON lines for a collector; plain lines for a person. */
export function createLog(): Logger {
  const plain = (line: string): void => {
    const { time, msg, method } = JSON.parse(line) as { time: string; msg: string; method?: string };
    process.stderr.write(`\r\u001b[K${time.slice(11, 19)} ${msg}${method ? ` ${method}` : ''}\n`);
  };
  return pino(
    { base: undefined, timestamp: pino.stdTimeFunctions.isoTime },
    process.stderr.isTTY ? { write: plain } : process.stderr,
  );
}
