// A child process whose functions the benchmark calls. It ends when its parent does.
import { fork } from 'node:child_process';

const STOP_PATIENCE_MS = 20_000;
const KEPT_LOG_CHARACTERS = 3000;

export class Service {
  #child;
  #ended;
  #ready;
  #waiting = new Map();
  #nextId = 0;

  /** @param {{ env: object, settings?: object, execArgv?: string[] }} options */
  constructor(file, { env, settings = {}, execArgv = [] }) {
    const stdio = ['ignore', 'ignore', 'pipe', 'ipc'];
    this.#child = fork(file, [JSON.stringify(settings)], { env, execArgv, stdio });
    let log = '';
    this.#child.stderr.on('data', (text) => (log = (log + text).slice(-KEPT_LOG_CHARACTERS)));
    this.#ended = new Promise((resolve) =>
      this.#child.once('exit', (code, signal) => resolve(`${file} ended with ${code ?? signal}:\n${log}`)),
    );
    this.#ready = this.#reply('ready');
    this.#child.on('message', ({ id, ...reply }) => this.#waiting.get(id)?.(reply));
    this.#ended.then((error) => this.#waiting.forEach((settle) => settle({ error })));
  }

  async call(name, argument) {
    await this.#ready;
    if (!this.#child.connected) throw new Error(await this.#ended);
    const id = this.#nextId++;
    // A failed send is reported by the exit that caused it.
    this.#child.send({ id, name, argument }, () => undefined);
    return this.#reply(id);
  }

  /** Lets it exit by itself, which is when profiles are written. */
  async stop() {
    if (this.#child.connected) this.#child.disconnect();
    const timer = setTimeout(() => this.kill(), STOP_PATIENCE_MS);
    await this.#ended;
    clearTimeout(timer);
  }

  async kill() {
    this.#child.kill('SIGKILL');
    await this.#ended;
  }

  async #reply(id) {
    const { value, error } = await new Promise((settle) => this.#waiting.set(id, settle));
    this.#waiting.delete(id);
    if (error) throw new Error(error);
    return value;
  }
}

/** In the child: the settings that it was started with. */
export const readSettings = () => JSON.parse(process.argv[2]);

/** In the child: offers functions to the parent. */
export function serve(functions) {
  if (!process.connected) process.exit();
  process.on('disconnect', () => process.exit());
  process.on('message', async ({ id, name, argument }) => {
    process.send({ id, value: await functions[name](argument) });
  });
  process.send({ id: 'ready' });
}
