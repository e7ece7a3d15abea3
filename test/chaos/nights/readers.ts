/** Asks every reader about a night's work: `ls`, `show`, `spend`, what the commands printed, and the files. */
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { relative } from 'node:path';
import { parse } from 'csv-parse/sync';
import { connect } from '../../../src/index.js';
import { linesIn, textIn } from '../../support/tables.js';
import { filesUnder } from '../../support/world.js';

const DAY_MS = 86_400_000;

export const hashOf = (content) => createHash('sha256').update(content).digest('hex');
const sum = (numbers) => numbers.reduce((total, each) => total + each, 0);

export class Look {
  at = Date.now();
  /** By thing, and then by reader. */
  said = {};
  /** By reader, and then by row and column. */
  cells = {};
  /** The rows of the night's tables. */
  jobs = [];
  /** Of everything that pays: each batch, and each run that is no job or side run. */
  results = [];
  #night;

  /** `tables` are those whose commands have ended, so that what they printed and wrote must be up to date. */
  static async take(night, when, tables = []) {
    const look = Object.assign(new Look(), { when, usersFiles: [...night.usersFiles] });
    look.#night = night;
    const longhaul = await connect({ env: { ...night.site.fleet.env, ...night.env } });
    await look.#readStore(longhaul, tables).finally(() => longhaul.close());
    for (const table of tables) look.#readOutput(table);
    look.hashes = hashesUnder(night.out);
    return look;
  }

  async #readStore(longhaul, tables) {
    const listed = await longhaul.list();
    this.interrupted = listed.flatMap(({ id, batch, status }) =>
      batch === null && status === 'interrupted' ? id : [],
    );
    for (const { id, kind, batch, status, costUsd } of listed) {
      this.#note('ls', { id, status, costUsd });
      if (kind === 'batch') {
        const report = await (await longhaul.getBatch(id)).gather({ withCells: true });
        this.#noteBatch('show', report, tables);
        this.results.push({ id, costUsd: report.costUsd, lost: report.lost });
        if (tables.some((table) => table.id === id)) this.jobs.push(...report.jobs);
      } else {
        const details = await (await longhaul.getRun(id)).details();
        this.#note('show', details);
        if (batch === null) this.results.push({ id, costUsd: details.costUsd, lost: details.totals.lost });
      }
    }
    for (const { printed } of tables) {
      if (printed?.jobs) this.#noteBatch('the result', printed, tables);
      else if (printed) this.#note('the result', printed);
    }

    const totalOf = (rows) => sum(rows.map(({ costUsd }) => costUsd));
    this.#note('spend', { id: 'everything', costUsd: totalOf(await longhaul.spend()) });
    this.#note('show', { id: 'everything', costUsd: totalOf(this.results) });
    this.countedUsd = sum(
      this.results.map(({ costUsd, lost }) => costUsd - lost.costUsd + lost.estimatedCostUsd),
    );
    [this.cap] = await longhaul.spendCaps();
  }

  #readOutput({ out }) {
    const lines = linesIn(out);
    const sheet = parse(textIn(out, 'results.csv'), { bom: true, columns: true });
    const page = [...textIn(out, 'report.html').matchAll(/<tr data-tags="[^"]*?status:(\w+)/g)];
    for (const [index, { id, key, status, cells }] of lines.entries()) {
      const row = sheet[index];
      this.#note('results.jsonl', { id, status });
      this.#noteCells('results.jsonl', key, (name) => this.#plain(cells?.[name]));
      this.#note('results.csv', { id, status: row.status });
      this.#noteCells('results.csv', key, (name) => ({ value: Number(row[name]) || null }));
      this.#note('report.html', { id, status: page[index]?.[1] ?? 'missing' });
    }
  }

  /** A job's cost in a batch is only that batch's share of it. */
  #noteBatch(reader, { id: batch, status: ofBatch, costUsd, jobs }, tables) {
    this.#note(reader, { id: batch, status: ofBatch, costUsd });
    for (const { id, key, status, cells } of jobs) {
      this.#note(`${reader} of ${batch}`, { id, status });
      if (tables.some((table) => table.id === batch))
        this.#noteCells(reader, key, (name) => this.#plain(cells?.[name]));
    }
  }

  #note(reader, { id, status, costUsd }) {
    if (status !== undefined) (this.said[`the status of ${id}`] ??= {})[reader] = status;
    if (costUsd !== undefined) (this.said[`the cost of ${id}`] ??= {})[reader] = costUsd.toFixed(6);
  }

  #noteCells(reader, key, cellOf) {
    for (const { name, description } of this.#night.columns)
      (this.cells[reader] ??= {})[`${key}: ${description}`] = cellOf(name);
  }

  /** A cell as the model would put it. */
  #plain({ value, doubt, asOf, corrected, found, verdict } = { value: null, doubt: 'not_filled' }) {
    if (corrected) return { value, was: corrected.was, ...(doubt && { doubt, found }) };
    if (doubt) return { value, doubt };
    const day = this.#night.model.today - Math.round((Date.now() - Date.parse(asOf)) / DAY_MS);
    return { value, day, ...(verdict && { verdict }) };
  }
}

/** By path within the folder. */
export function hashesUnder(folder) {
  const paths = existsSync(folder) ? filesUnder(folder) : [];
  return Object.fromEntries(paths.map((path) => [relative(folder, path), hashOf(readFileSync(path))]));
}
