/** The processes of a site: standing workers, which are replaced as a supervisor would, and commands. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';
import { identifyProcess, isAlive } from '../../../src/local/process.js';
import { commandWithShortWaits } from './command.js';
import { isKill } from './faults.js';
import { Traps } from './traps.js';

const WORKER = fileURLToPath(new URL('worker.js', import.meta.url));
const PRELOAD = `--import=${new URL('inside.js', import.meta.url)}`;
/** A command lives for seconds, so optimising its code and collecting its garbage would cost a quarter more CPU. */
const SHORT_LIFE = ['--no-opt', '--single-threaded', '--min-semi-space-size=64', '--max-semi-space-size=64'];
const STANDING_WORKERS = 2;
const KEPT_LOG_CHARACTERS = 20_000;
/** A process that starts while Temporal is away may rightly give up, but not time after time. */
const MOST_FAILED_STARTS = 10;

export class Fleet {
  /** Every process that has called in, by its name, which is also its dummy API key and its S3 client's app id. */
  workers = new Map();
  /** The processes that ended by themselves, which none should. */
  crashes = [];
  #launches = [];
  #server = createServer((socket) => this.#answer(socket));
  #failedStarts = 0;
  #isClosed = false;

  constructor(env, onStrike) {
    this.env = { ...env, CHAOS_SOCKET: join(env.HOME, 'line'), NODE_OPTIONS: PRELOAD };
    this.onStrike = onStrike;
  }

  get isWhole() {
    const ready = [...this.workers.values()].filter((each) => each.isStanding && each.isReady);
    return ready.length === STANDING_WORKERS && !ready.some(({ isFrozen }) => isFrozen);
  }

  /** The worker that sent a request, to the API or to S3. */
  senderOf({ headers }) {
    return this.workers.get(/dummy-worker-\d+/.exec(Object.values(headers).join())?.[0]);
  }

  async start() {
    await once(this.#server.listen(this.env.CHAOS_SOCKET), 'listening');
    for (let count = 0; count < STANDING_WORKERS; count++) void this.#keepUp();
  }

  /** Starts the same program again until one lives to see the batch end. Returns the batch's id. */
  async runInForeground(jobs, options) {
    while (this.#goesOn) {
      const { ended } = await this.#runWorker('program', [JSON.stringify({ jobs, options })]);
      if (ended) return ended;
    }
    throw new Error('The program does not start.');
  }

  /** Runs the CLI to its end or its death. `night.meet` hears of it, and of any worker that it starts in the background. */
  command(night, args) {
    return this.#launch([commandWithShortWaits(), ...args], {
      role: args[0],
      night,
      env: night.env,
      cwd: night.out,
    });
  }

  logOf(night) {
    return this.#launches
      .filter((launch) => launch.night === night || !(launch.night ?? night.env))
      .map(({ args, worker, began, code, signal, log, stdout }) =>
        [`--- ${began} ${worker?.name} ${args.slice(1).join(' ')}: ${signal ?? code}`, log, stdout].join(
          '\n',
        ),
      )
      .join('\n');
  }

  async close() {
    this.#isClosed = true;
    for (const { child } of this.#launches) child.kill('SIGKILL');
    await Promise.all([...this.workers.values()].map((worker) => (worker.kill(), worker.closed)));
    this.#server.close();
  }

  get #goesOn() {
    return !this.#isClosed && this.#failedStarts < MOST_FAILED_STARTS;
  }

  async #keepUp() {
    while (this.#goesOn) await this.#runWorker('standing worker', []);
  }

  async #runWorker(role, args) {
    const { worker = {}, code, signal, log } = await this.#launch([WORKER, ...args], { role });
    const hasFailed = signal !== 'SIGKILL' && code !== 0;
    this.#failedStarts = hasFailed && !worker.wasReady ? this.#failedStarts + 1 : 0;
    if (hasFailed && (worker.wasReady || !this.#goesOn)) this.crashes.push({ name: worker.name, code, log });
    return worker;
  }

  async #launch(args, { role, night, env, cwd }) {
    if (this.#isClosed) throw new Error('The site has closed.');
    const child = spawn(process.execPath, [...(night ? SHORT_LIFE : []), ...args], {
      env: { ...this.env, ...env, CHAOS_LAUNCH: String(this.#launches.length) },
      cwd,
      stdio: ['ignore', 'pipe', 'pipe'],
    });
    const launch = { args, role, night, child, began: Date.now(), log: '', stdout: '' };
    this.#launches.push(launch);
    child.stdout.on('data', (text) => (launch.stdout += text));
    child.stderr.on('data', (text) => (launch.log = (launch.log + text).slice(-KEPT_LOG_CHARACTERS)));
    const [code, signal] = await once(child, 'close');
    await launch.worker?.closed;
    return Object.assign(launch, { code, signal });
  }

  #answer(socket) {
    const lines = createInterface(socket).on('error', () => undefined);
    lines.once('line', (hello) => {
      const { launch, pid } = JSON.parse(hello);
      const worker = this.#enlist(this.#launches[launch], pid, socket);
      lines.on('line', (line) => {
        const { struck, path, ...news } = JSON.parse(line);
        // A process can be killed from outside just as it kills itself.
        if (struck && !(isKill(struck) && worker.isKilled)) this.onStrike(struck, worker, path);
        if (struck && isKill(struck)) worker.isKilled = true;
        if (news.isReady) worker.wasReady = true;
        Object.assign(worker, news);
      });
      worker.night?.meet(worker);
      worker.send({ name: worker.name });
    });
  }

  #enlist(launch, pid, socket) {
    const { role, night, child } = launch;
    const id = identifyProcess(pid);
    const worker = {
      name: `dummy-worker-${this.workers.size}`,
      role: pid === child.pid ? role : 'background worker',
      night,
      isStanding: role === 'standing worker',
      isReady: night !== undefined,
      /** For faults that the relays and the simulator strike. Those of the disk are set inside the process. */
      traps: new Traps(),
      closed: new Promise((resolve) => socket.once('close', resolve)).then(() => (worker.isReady = false)),
      send: (order) => socket.write(`${JSON.stringify(order)}\n`),
      /** Says whether it reached a live process. */
      signal(name) {
        try {
          return !worker.isKilled && isAlive(id) && process.kill(pid, name);
        } catch {
          return false;
        }
      },
      kill() {
        const hasStruck = worker.signal('SIGKILL');
        Object.assign(worker, { isReady: false, isKilled: worker.isKilled || hasStruck });
        return hasStruck;
      },
    };
    if (pid === child.pid) launch.worker = worker;
    this.workers.set(worker.name, worker);
    return worker;
  }
}
