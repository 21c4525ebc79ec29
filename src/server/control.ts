// Which client is in control, and the log of what clients change.
import { Refusal } from '../errors.js';
import type { Service } from '../service/index.js';

const LONGEST_LOGGED_LIST = 16;

const isBulky = (value: unknown): boolean =>
  typeof value === 'object' &&
  value !== null &&
  ('dtype' in value || (Array.isArray(value) && value.flat().length > LONGEST_LOGGED_LIST));

export class Control {
  private holder: { name: string } | undefined;

  constructor(private readonly service: Service) {}

  take(client: { name: string }, force = false): void {
    if (this.holder && this.holder !== client && !force) {
      throw new Refusal(
        `${this.holder.name} is in control; take over with control.take force=true, or pclb ctl --take-over`,
      );
    }
    this.hand(client);
  }

  release(client: { name: string }): void {
    if (this.holder === client) this.hand(undefined);
  }

  /** The request is logged at once, since a long one may never end. */
  async logged<Outcome>(
    client: string,
    method: string,
    given: object,
    change: () => Outcome | Promise<Outcome>,
  ): Promise<Outcome> {
    const { events } = this.service.context;
    const params = Object.fromEntries(
      Object.entries(given).map(([key, value]) => [key, isBulky(value) ? '(array)' : value]),
    );
    events.log.info({ client, method, params }, `${client} calls ${method}`);
    try {
      if (this.service.isStopping) throw new Refusal('the server is shutting down');
      const outcome = await change();
      events.post({ kind: 'change', client, method, params });
      return outcome;
    } catch (error) {
      events.log.warn({ client, method }, `${method} failed: ${(error as Error).message}`);
      throw error;
    }
  }

  private hand(client: { name: string } | undefined): void {
    if (client === this.holder) return;
    this.holder = client;
    this.service.operator = client?.name ?? null;
    this.service.context.events.post({ kind: 'control', operator: this.service.operator });
  }
}
