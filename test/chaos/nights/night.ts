/** Runs the batches of one night, and gathers what there is to judge it by. */
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { firstUserText } from '../../../src/testing/conversation.js';
import { jobOf, tagIn } from './jobs.js';
import { isDocumentedStop, isHalfWritten } from './judge.js';

const LOOK_EVERY_MS = 300;

export class Night {
  batches = [];
  /** The files that were seen half written, at any time. */
  halves = new Set();
  /** The times that faults stopped a run in a way that the manual allows. */
  stops = new Set();
  #jobsMade = 0;

  constructor(site, name, kind) {
    Object.assign(this, {
      site,
      name,
      kind,
      store: site.store,
      out: join(site.out, name),
      began: Date.now(),
    });
  }

  jobs(shapes) {
    return shapes.map((shape) => jobOf(this.name, ++this.#jobsMade, shape));
  }

  async batch(jobs, settings = {}, { inForeground } = {}) {
    const { fleet, longhaul, temporalTurn } = this.site;
    const options = { title: this.name, out: join(this.out, `batch-${this.batches.length}`), ...settings };
    const id = inForeground
      ? fleet.runInForeground(jobs, options)
      : temporalTurn(async () => (await longhaul.batch(jobs, options)).id);
    await this.follow(id, jobs, options);
  }

  /** Waits for the batch to end. If faults have stopped a job in a way that the manual allows, it is resumed. */
  async follow(id, jobs, options) {
    const batch = { ...options, keys: jobs.map(idOf), runs: [] };
    this.batches.push(batch);
    const look = () => {
      for (const [name, text] of Object.entries(filesIn(batch.out)))
        if (isHalfWritten(name, text, jobs.length)) this.halves.add(name);
    };
    const timer = setInterval(look, LOOK_EVERY_MS).unref();
    try {
      batch.id = await id;
      const handle = await this.site.longhaul.getBatch(batch.id);
      for (;;) {
        await this.#readEnded(batch, handle);
        const known = this.stops.size;
        for (const run of batch.runs.filter(isDocumentedStop))
          this.stops.add(`${run.id} ${run.attempts.length}`);
        if (this.stops.size === known || batch.budgetUsd) break;
        await this.site.temporalTurn(() => handle.resume({ taskQueue: 'longhaul' }));
      }
      look();
      batch.files = filesIn(batch.out);
    } finally {
      clearInterval(timer);
    }
  }

  /** Plain data, for the judge and for whoever studies a violation. */
  get facts() {
    const { batches, site } = this;
    const requests = site.api.requests.filter(({ prompt }) => tagIn(prompt).night === this.name);
    return {
      batches,
      runs: [...new Map(batches.flatMap(({ runs }) => runs).map((run) => [run.id, run])).values()],
      results: batches.map(({ result }) => result),
      requests: requests.map((request) => plainRequest(site, request)),
      halves: [...this.halves],
      looks: [],
      unexpected: [],
    };
  }

  /** A frozen worker can store a response after the batch has ended, and so between the two readings. */
  async #readEnded(batch, handle) {
    batch.result = await handle.result();
    batch.runs = await this.#read(batch.result.jobs.map(idOf));
    if ((await handle.result()).costUsd !== batch.result.costUsd) await this.#readEnded(batch, handle);
  }

  /** The ledgers of these runs, and of their side runs. */
  async #read(ids) {
    const runs = [];
    for (const id of ids) {
      const { state } = await this.site.store.run(id).sync();
      if (state.header) runs.push(ledgerOf(state), ...(await this.#read(state.sideRuns.all.map(idOf))));
    }
    return runs;
  }
}

const idOf = ({ id }) => id;

export function plainRequest({ fleet }, { body, headers, ...request }) {
  const sentAt = Number(headers['x-sent-at'] ?? request.at);
  return { ...request, model: body.model, sentAt, worker: fleet.senderOf({ headers }).name };
}

export function ledgerOf({ id, header, job, result, conversation: { segments, unstored } }) {
  const stored = segments.map(({ number, sent, at, message }) => ({
    turn: number - 1,
    outcome: 'stored',
    began: Date.parse(sent.at),
    ended: Date.parse(at),
    messageId: message.id,
  }));
  const others = [...unstored.values()].map(({ segment, at, failure, estimate }) => ({
    turn: segment - 1,
    outcome: failure?.outcome ?? 'lost',
    began: Date.parse(at),
    ended: failure && Date.parse(failure.at),
    requestId: failure?.requestId,
    error: failure?.errorClass,
    lacksEstimate: segment === 1 && !(failure?.estimate ?? estimate),
  }));
  const { status, reason } = result?.outcome ?? {};
  const ended = result && Date.parse(result.at);
  const [prompt, task] = [firstUserText(job.params), header.parent?.task];
  return { id, prompt, task, status, reason, ended, attempts: [...stored, ...others] };
}

/** Drafts are hidden files. A file that is renamed meanwhile is left for the next look. */
export function filesIn(folder) {
  const names = existsSync(folder) ? readdirSync(folder).filter((name) => !name.startsWith('.')) : [];
  return Object.fromEntries(
    names.flatMap((name) => {
      try {
        return [[name, readFileSync(join(folder, name), 'utf8')]];
      } catch {
        return [];
      }
    }),
  );
}
