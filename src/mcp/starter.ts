/** Starts work within the server's one budget, and each request only once. */
import pLimit from 'p-limit';
import { LonghaulError } from '../core/errors.js';
import { isLive } from '../core/job/result.js';
import { dollars } from '../core/text.js';
import { sumUsd } from '../core/usage.js';
import type { Longhaul } from '../index.js';
import type { ServerOptions } from './options.js';
import { spentOn, readWork, statusOf, type Work } from './work.js';

/** Work is not started with less money than this, because a single request can cost more. */
const LEAST_USD = 0.05;
/** For this long, the library treats a repeated command as the same one. */
const SAME_REQUEST_MS = 12 * 3_600_000;

export interface Request {
  /** Equal for requests that differ at most in `check` and `maxCostUsd`. */
  key: string;
  check: boolean | undefined;
  /** What the caller lets it spend in all. */
  maxCostUsd: number | undefined;
  /** What it may spend if the caller does not say. */
  usualUsd(freeUsd: number): number;
  start(longhaul: Longhaul, limitUsd: number): Promise<{ id: string }>;
}

interface Started {
  work: Work;
  maxCostUsd: number;
  budgetLeftUsd: number;
}

/**
 * One piece of work's share of the budget. It reserves its whole limit until it ends, and then frees what it has not
 * spent.
 */
interface Account {
  id: string;
  limitUsd: number;
  /** What it had cost before this server was asked for it. */
  earlierUsd: number;
  /** What it holds of the budget, or has spent of it. */
  takenUsd: number;
  hasEnded: boolean;
  hasCheck?: boolean;
  startedAt: number;
}

export class Starter {
  readonly #accounts = new Map<string, Account>();
  readonly #byRequest = new Map<string, Account>();
  /** Two calls must not both be given the same free money. */
  readonly #inTurn = pLimit(1);

  /** `reader` has no worker, so reading never takes work over. `client` starts the work. */
  constructor(
    private readonly reader: Longhaul,
    private readonly client: Longhaul,
    private readonly options: ServerOptions,
  ) {}

  start(request: Request): Promise<Started> {
    return this.#inTurn(async () => {
      await this.#settle();
      const { id, limitUsd } = await this.#serve(request);
      return { work: await this.#read(id), maxCostUsd: limitUsd, budgetLeftUsd: this.#freeUsd };
    });
  }

  /** Lets a start finish, and leaves all work to its worker. */
  close(): Promise<void> {
    return this.#inTurn(() => this.client.close());
  }

  get #freeUsd(): number {
    const taken = [...this.#accounts.values()].map(({ takenUsd }) => -takenUsd);
    return Math.max(0, sumUsd([this.options.budgetUsd, ...taken]));
  }

  async #serve(request: Request): Promise<Account> {
    const known = this.#byRequest.get(request.key);
    if (!known || Date.now() - known.startedAt >= SAME_REQUEST_MS) return this.#begin(request);
    if (known.hasCheck || !request.check) return this.#repeat(known, request);
    return this.#begin(request, sumUsd([known.earlierUsd, known.takenUsd]));
  }

  /** A limit covers all that the work has ever spent, so `spentUsd` comes on top of what it is given now. */
  async #begin(request: Request, spentUsd = 0): Promise<Account> {
    const freeUsd = this.#freeUsd;
    if (freeUsd < Math.min(LEAST_USD, this.options.budgetUsd)) throw this.#noMoney();
    const limitUsd = Math.min(request.maxCostUsd ?? spentUsd + request.usualUsd(freeUsd), spentUsd + freeUsd);
    const askedAt = Date.now();
    const { id } = await request.start(this.client, limitUsd);

    // Requests with different keys can be the same work for the library, so the id may have an account already.
    const known = this.#accounts.get(id);
    const account = known ?? {
      id,
      limitUsd,
      earlierUsd: 0,
      takenUsd: 0,
      hasEnded: false,
      startedAt: askedAt,
    };
    this.#accounts.set(id, account);
    this.#byRequest.set(request.key, account);
    account.hasCheck ||= request.check;
    // Work that is under way keeps its own limit.
    hold(account, account.hasEnded ? limitUsd : Math.max(limitUsd, account.limitUsd));
    const work = await this.#read(id);
    account.startedAt = Date.parse(work.details.startedAt);
    if (!known && account.startedAt < askedAt) account.earlierUsd = spentOn(work);
    update(account, work);
    // The library does not restart cancelled work. An agent has no `resume`, so repeating the call does that.
    return !known && statusOf(work) === 'cancelled' ? this.#repeat(account, request) : account;
  }

  /**
   * Resumes work that was interrupted, failed or was cancelled, or that stopped at a limit which the caller has
   * raised.
   */
  async #repeat(account: Account, { maxCostUsd = account.limitUsd }: Request): Promise<Account> {
    const work = await this.#read(account.id);
    const status = statusOf(work);
    const canGoOn =
      ['interrupted', 'failed', 'cancelled', 'incomplete'].includes(status) ||
      work.details.reason === 'spend_cap';
    const getsMore = status !== 'running' && maxCostUsd > account.limitUsd;
    if (status === 'completed' || status === 'refused' || !(canGoOn || getsMore)) return account;

    const limitUsd = Math.min(maxCostUsd, sumUsd([account.earlierUsd, account.takenUsd, this.#freeUsd]));
    if (limitUsd <= spentOn(work)) {
      if (getsMore) throw this.#noMoney();
      return account;
    }
    const starting = await readWork(this.client, account.id, this.options.tag);
    const { taskQueue } = this.options.runOptions;
    hold(account, limitUsd);
    if (starting.kind === 'batch') await starting.handle.resume({ taskQueue, budgetUsd: limitUsd });
    else await starting.handle.resume({ taskQueue, limits: { maxCostUsd: limitUsd } });
    return account;
  }

  /** Frees the money of work that has ended. Work that cannot be read keeps its reservation. */
  async #settle(): Promise<void> {
    for (const account of this.#accounts.values()) {
      const work = account.hasEnded ? undefined : await this.#read(account.id).catch(() => undefined);
      if (work) update(account, work);
    }
  }

  #read(id: string): Promise<Work> {
    return readWork(this.reader, id, this.options.tag);
  }

  #noMoney(): LonghaulError {
    const open = [...this.#accounts.values()].filter((account) => !account.hasEnded);
    const advice =
      open.length > 0
        ? `Work that has not ended holds ${dollars(sumUsd(open.map(({ takenUsd }) => takenUsd)))} of it, and gives back what it does not spend. Wait for it or cancel it: ${open.map(({ id }) => id).join(', ')}.`
        : 'Only the person who runs the server can raise it.';
    return new LonghaulError(
      `Nothing was started: this server's budget of ${dollars(this.options.budgetUsd)} has ${dollars(this.#freeUsd)} left. ${advice}`,
    );
  }
}

function hold(account: Account, limitUsd: number): void {
  account.limitUsd = limitUsd;
  account.takenUsd = Math.max(account.takenUsd, limitUsd - account.earlierUsd);
  account.hasEnded = false;
}

function update(account: Account, work: Work): void {
  account.hasEnded = !isLive(statusOf(work));
  const totalUsd = Math.max(spentOn(work), account.hasEnded ? 0 : account.limitUsd);
  account.takenUsd = Math.max(0, totalUsd - account.earlierUsd);
}
