// Who may watch and who may operate.
import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isIPv4 } from 'node:net';

const digest = (text: string): Buffer => createHash('sha256').update(text).digest();
const parseUrl = (text: string): URL | undefined => (URL.canParse(text) ? new URL(text) : undefined);

function isLoopback(host: string): boolean {
  return ['localhost', '::1', '[::1]'].includes(host) || (isIPv4(host) && host.startsWith('127.'));
}

export class Access {
  /** Beyond loopback, watching needs the token too. */
  readonly anyoneMayWatch: boolean;
  private readonly tokenDigest: Buffer;

  constructor(token: string, listenHost: string) {
    this.tokenDigest = digest(token);
    this.anyoneMayWatch = isLoopback(listenHost);
  }

  isToken(candidate: string): boolean {
    return timingSafeEqual(digest(candidate), this.tokenDigest);
  }

  bearsToken({ authorization = '' }: IncomingHttpHeaders): boolean {
    return this.isToken(/^Bearer +(.+)$/i.exec(authorization)?.[1] ?? '');
  }

  /** Why this request may come from another site's page, if it may. */
  crossSiteProblem({ host = '', origin }: IncomingHttpHeaders): string | undefined {
    const target = parseUrl(`http://${host}`);
    // A page whose own name has been pointed at 127.0.0.1 passes the Origin check, but not this one.
    if (!target || (this.anyoneMayWatch && !isLoopback(target.hostname)))
      return 'the Host header must name this machine, as localhost does';
    if (origin !== undefined && parseUrl(origin)?.host !== target.host)
      return "another site's page may not use this server";
    return undefined;
  }
}
