// Starts each contender's worker, and drives it from this process as its users' clients would.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { rootCause } from '@temporalio/common';
import { connect } from 'longhaul';
import { pathOf } from './lab.js';
import { Service } from './service.js';

/**
 * @typedef {object} Outcome
 * @property {string} ending How the contender says that the run ended, in its own terms.
 * @property {boolean} claimsSuccess Its own status or finish reason is that of a whole answer.
 * @property {string} [text]
 * @property {number} [tokens] All the tokens that it counted.
 * @property {string} [id] The workflow's id.
 */

/** Longhaul's default, which the others are given too. */
const DEFAULT_MAX_SEGMENTS = 51;
/** For the measures whose runs are longer and more expensive than the defaults allow. */
export const UNLIMITED = { maxSegments: 10_000, maxCostUsd: 100_000 };

class Contender {
  taskQueue = randomUUID();
  #toolRunsBeforeRestart = 0;

  constructor(lab, name, file, settings) {
    if (lab.isClosing) throw new Error('The benchmark is ending.');
    const { taskQueue } = this;
    const { address, env, profileFolder, measure } = lab;
    const store = join(lab.home, taskQueue);
    const folder = profileFolder && join(profileFolder, measure, name.toLowerCase().replaceAll(/\W+/g, '-'));
    const execArgv = folder ? ['--cpu-prof', `--cpu-prof-dir=${folder}`] : [];
    const options = { env, execArgv, settings: { address, taskQueue, store, ...settings } };
    Object.assign(this, { lab, name, store, spawn: () => new Service(pathOf(file), options) });
    this.worker = this.spawn();
    lab.contenders.push(this);
  }

  /** @returns {Promise<{ cpuMs: number, rss: number, peakRss: number, toolRuns: number }>} */
  async meter() {
    const reading = await this.worker.call('meter');
    return { ...reading, toolRuns: reading.toolRuns + this.#toolRunsBeforeRestart };
  }

  async ready() {
    await this.meter();
    return this;
  }

  async killAndRestart() {
    this.#toolRunsBeforeRestart = (await this.meter()).toolRuns;
    await this.worker.kill();
    if (!this.lab.isClosing) this.worker = this.spawn();
  }

  stop() {
    return this.worker.stop();
  }

  execute(workflow, input, workflowId = randomUUID()) {
    return this.lab.temporal.workflow.execute(workflow, {
      workflowId,
      taskQueue: this.taskQueue,
      args: [input],
    });
  }
}

class Longhaul extends Contender {
  async ready() {
    this.client = await connect({ env: this.lab.env, store: this.store });
    return super.ready();
  }

  /** @returns {Promise<Outcome>} */
  async run(prompt, { maxSegments, maxCostUsd } = {}) {
    const limits = maxSegments && { maxContinuations: maxSegments - 1, maxCostUsd };
    const result = await this.client.run({ prompt, limits }, { taskQueue: this.taskQueue });
    const { id, status, reason, lost, usage } = result;
    return {
      id,
      ending: [status, reason, lost.attempts && `${lost.attempts} lost attempt`].filter(Boolean).join(', '),
      claimsSuccess: status === 'completed',
      text: result.answer ?? result.partial,
      tokens: usage.inputTokens + usage.outputTokens + usage.cacheReadTokens + usage.cacheWriteTokens,
    };
  }

  /** Another worker on the same queue and store. */
  async addWorker() {
    const worker = this.spawn();
    this.lab.contenders.push(worker);
    await worker.call('meter');
  }

  async batch(prompts, concurrency, options) {
    const jobs = prompts.map((prompt) => ({ prompt }));
    const handle = await this.client.batch(jobs, { taskQueue: this.taskQueue, concurrency, ...options });
    const result = await handle.result();
    if (result.counts.completed !== jobs.length)
      throw new Error(`The batch ended with ${JSON.stringify(result.counts)}. ${result.warnings.join(' ')}`);
    return result;
  }

  async stop() {
    await Promise.all([super.stop(), this.client?.close()]);
  }
}

class Bare extends Contender {
  /** For a script of one tool call and an answer. @returns {Promise<Outcome>} */
  async run(prompt) {
    await this.execute('sequence', { activities: 5, prompt });
    return { ending: 'returned', claimsSuccess: true };
  }
}

class DurableBare extends Contender {
  /** For the same script. @returns {Promise<Outcome>} */
  async run(prompt) {
    await this.execute('durablePauses', { prompt, callsTools: true });
    return { ending: 'returned', claimsSuccess: true };
  }
}

class SdkLoop extends Contender {
  /** @returns {Promise<Outcome>} */
  run(prompt, { maxSegments = DEFAULT_MAX_SEGMENTS } = {}) {
    return this.worker.call('run', { prompt, maxSegments });
  }
}

class Peer extends Contender {
  /** @returns {Promise<Outcome>} */
  async run(prompt, { maxSegments = DEFAULT_MAX_SEGMENTS, callTimeout } = {}) {
    const id = randomUUID();
    const outcome = await this.execute('agent', { prompt, maxSegments, callTimeout }, id).catch((error) => ({
      ending: `failed: ${rootCause(error.cause) ?? error.message}`,
      claimsSuccess: false,
    }));
    return { ...outcome, id };
  }
}

export const startLonghaul = (lab, settings) =>
  new Longhaul(lab, 'Longhaul', 'workers/longhaul.js', settings).ready();
export const startBare = (lab, settings) =>
  new Bare(lab, 'Bare Temporal', 'workers/bare.js', settings).ready();
export const startDurableBare = (lab, settings) =>
  new DurableBare(lab, 'The same, made durable', 'workers/bare.js', { ...settings, isDurable: true }).ready();
export const startSdkLoop = (lab) => new SdkLoop(lab, 'Plain SDK loop', 'workers/sdk-loop.js').ready();
export const startPeer = (lab) => startPeerAs(lab, 'AI SDK on Temporal', { externalStorage: false });
export const startPeerWithStorage = (lab) =>
  startPeerAs(lab, 'AI SDK on Temporal, external storage', { externalStorage: true });

function startPeerAs(lab, name, settings) {
  const changedAt = (file) => statSync(pathOf(`peer/${file}`), { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    console.error('Installing the packages of bench/peer.');
    execFileSync('npm', ['ci', '--ignore-scripts'], { cwd: pathOf('peer'), stdio: ['ignore', 2, 2] });
  }
  return new Peer(lab, name, 'peer/worker.js', settings).ready();
}
