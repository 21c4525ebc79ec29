import { type Logger, pino } from 'pino';

/** JSON lines for a collector; plain lines for a person. */
export function createLog(): Logger {
  const plain = (line: string): void => {
    const { time, msg, params = {} } = JSON.parse(line) as { time: string; msg: string; params?: object };
    const text = [msg, ...Object.entries(params).map(([key, value]) => `${key}=${JSON.stringify(value)}`)].join(' ');
    // A client's name must not steer the terminal.
    process.stderr.write(`\r\u001b[K${time.slice(11, 19)} ${text.replaceAll(/\p{Cc}/gu, '\uFFFD')}\n`);
  };
  return pino(
    { base: undefined, timestamp: pino.stdTimeFunctions.isoTime },
    process.stderr.isTTY ? { write: plain } : process.stderr,
  );
}
