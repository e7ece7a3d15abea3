/** The worker processes of a site. A standing worker that dies is replaced, as a supervisor would. */
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { Traps } from './traps.js';

const STANDING_WORKERS = 2;
const KEPT_LOG_CHARACTERS = 20_000;
/** A process that starts while Temporal is away may rightly give up, but not time after time. */
const MOST_FAILED_STARTS = 10;

export class Fleet {
  /** By name, which is also the dummy API key and the S3 client's app id. */
  workers = new Map();
  /** The processes that ended by themselves, which none should. */
  crashes = [];
  #failedStarts = 0;
  #isClosed = false;

  constructor(env, onStrike) {
    Object.assign(this, { env, onStrike });
  }

  get isWhole() {
    const ready = [...this.workers.values()].filter((each) => each.isStanding && each.isReady);
    return ready.length === STANDING_WORKERS && !ready.some(({ isFrozen }) => isFrozen);
  }

  /** The worker that sent a request, to the API or to S3. */
  senderOf({ headers }) {
    return this.workers.get(/dummy-worker-\d+/.exec(Object.values(headers).join())?.[0]);
  }

  start() {
    for (let count = 0; count < STANDING_WORKERS; count++) void this.#keepUp();
  }

  /** Gives the same command again until one lives to see the batch end. Returns the batch's id. */
  async runInForeground(jobs, options) {
    while (this.#goesOn) {
      const { ended } = await this.#run([JSON.stringify({ jobs, options })]);
      if (ended) return ended;
    }
    throw new Error('The command does not start.');
  }

  async close() {
    this.#isClosed = true;
    await Promise.all([...this.workers.values()].map((worker) => (worker.kill(), worker.closed)));
  }

  get #goesOn() {
    return !this.#isClosed && this.#failedStarts < MOST_FAILED_STARTS;
  }

  async #keepUp() {
    while (this.#goesOn) await this.#run([]);
  }

  async #run(args) {
    const name = `dummy-worker-${this.workers.size}`;
    const child = fork(new URL('worker.js', import.meta.url), args, {
      env: { ...this.env, ANTHROPIC_API_KEY: name, AWS_SDK_UA_APP_ID: name },
      execArgv: [],
      stdio: ['ignore', 'ignore', 'pipe', 'pipe', 'ipc'],
    });
    const worker = {
      name,
      child,
      isStanding: args.length === 0,
      log: '',
      /** For faults of S3. Those of the disk are set inside the process. */
      traps: new Traps(),
      closed: once(child, 'close'),
      kill() {
        worker.isReady = false;
        return child.kill('SIGKILL');
      },
    };
    this.workers.set(name, worker);
    child.stderr.on('data', (text) => (worker.log = (worker.log + text).slice(-KEPT_LOG_CHARACTERS)));
    createInterface(child.stdio[3]).on('line', (line) => {
      const { struck, path, ...news } = JSON.parse(line);
      if (struck) this.onStrike(struck, `${name} ${path}`);
      Object.assign(worker, news);
    });

    const [code, signal] = await worker.closed;
    const hasFailed = signal !== 'SIGKILL' && code !== 0;
    this.#failedStarts = hasFailed && !worker.isReady ? this.#failedStarts + 1 : 0;
    if (hasFailed && (worker.isReady || !this.#goesOn)) this.crashes.push({ name, code, log: worker.log });
    worker.isReady = false;
    return worker;
  }
}
