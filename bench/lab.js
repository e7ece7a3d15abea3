// What the measures share: a temporary home, its Temporal server and the simulator.
import { execFile } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import { ensureServer, stopServer } from '../dist/local/server.js';
import { Service } from './service.js';

export const pathOf = (relative) => fileURLToPath(new URL(relative, import.meta.url));
export const CLI = pathOf('../dist/cli/main.js');
export const METER = new URL('workers/meter-on-exit.js', import.meta.url).href;

export class Lab {
  home = mkdtempSync(join(tmpdir(), 'longhaul-bench-'));
  /** The name of the measure that is running. */
  measure = '';
  contenders = [];
  #opening;
  #closing;
  #aborter = new AbortController();

  /** @param {{ quick: boolean, profileFolder?: string, claimsFile?: string, pages: number }} options */
  constructor({ quick, profileFolder, claimsFile, pages }) {
    this.pages = pages;
    this.claimsFile = claimsFile;
    this.quick = quick;
    this.profileFolder = profileFolder;
  }

  get isClosing() {
    return this.#aborter.signal.aborted;
  }

  async open() {
    this.#opening = ensureServer({
      home: this.home,
      cliPath: process.env.TEMPORAL_CLI_PATH,
      installDir: pathOf('../.tools'),
      onNotice: console.error,
    });
    this.address = (await this.#opening).address;
    this.temporal = new Client({ connection: await Connection.connect({ address: this.address }) });
    this.simulator = new Service(pathOf('simulator/main.js'), { env: {} });
    // Built from nothing, so that no contender can find a real key, server or store.
    this.env = {
      HOME: this.home,
      LONGHAUL_HOME: this.home,
      ANTHROPIC_API_KEY: 'dummy',
      ANTHROPIC_BASE_URL: await this.simulator.call('url'),
    };
  }

  /** What the simulator has seen of a prompt, and of the jobs made from it. */
  traffic(prompt) {
    return this.simulator.call('traffic', prompt);
  }

  /** Runs Node to its end. Gives the output, and the time from spawn to exit. */
  async node(args, { store, env: extra }) {
    const env = { ...this.env, ...extra, LONGHAUL_STORE: store };
    const options = { env, signal: this.#aborter.signal, killSignal: 'SIGKILL', maxBuffer: Infinity };
    const began = performance.now();
    const output = await promisify(execFile)(process.execPath, args, options);
    return { ...output, ms: performance.now() - began };
  }

  /** How many activities a workflow ran, local ones included. */
  async activitiesOf(workflowId) {
    const { events } = await this.temporal.workflow.getHandle(workflowId).fetchHistory();
    const isActivity = (event) =>
      event.activityTaskScheduledEventAttributes ??
      event.markerRecordedEventAttributes?.markerName === 'core_local_activity';
    return events.filter(isActivity).length;
  }

  async stopContenders() {
    await Promise.allSettled(this.contenders.splice(0).map((contender) => contender.stop()));
  }

  close() {
    this.#aborter.abort();
    return (this.#closing ??= this.#cleanUp());
  }

  async #cleanUp() {
    await Promise.allSettled([this.#opening, this.stopContenders(), this.simulator?.stop()]);
    await stopServer(this.home);
    await rm(this.home, { recursive: true, force: true, maxRetries: 5 });
  }
}
