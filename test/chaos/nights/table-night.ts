/** A user who keeps tables with the CLI, in a store of their own. A plain model says what every cell must be. */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from 'vitest';
import { openStore } from '../../../src/store/store.js';
import { shapeOf } from '../../support/checks.js';
import { columnsAsked, rowAsked } from '../../support/rows.js';
import { TableModel } from '../../support/table-model.js';
import { age } from '../../support/world.js';
import { USAGE } from './jobs.js';
import { disagreements } from './judge-look.js';
import { isDocumentedStop, isHalfWritten } from './judge.js';
import { filesIn, ledgerOf, plainRequest } from './night.js';
import { hashOf, Look } from './readers.js';
import { isOfList, tableScript } from './table-script.js';
import { Terminal } from './terminal.js';

export const FACTS = ['Its staff', 'Its offices', 'Its brands', 'Its patents'];
export const MAX_AGE_DAYS = 1.5;

export class TableNight {
  columns = FACTS.slice(0, 2).map((description, index) => ({ name: `c${index}`, description }));
  tables = [];
  web = new Map();
  model = new TableModel([], MAX_AGE_DAYS);
  terminal = new Terminal(this);
  usersFiles = [];
  halves = new Set();
  /** The times that faults stopped a run or a command in a way that the manual allows. */
  stops = new Set();
  /** Awaited before a request's response ends. */
  hold = () => undefined;
  #script = tableScript(this.web);
  #looks = [];
  #requests = [];
  #pastRuns = [];
  #runs = [];
  #replayed = new Set();
  #unexpected = [];
  #rounds = 0;
  #roundBegan = 0;
  #draws = 0;

  constructor(site, name, kind) {
    Object.assign(this, { site, name, kind, out: join(site.out, name), began: Date.now() });
    this.env = { LONGHAUL_STORE: `${site.fleet.env.LONGHAUL_STORE}-${name}` };
    mkdirSync(this.out, { recursive: true });
  }

  /** Within a round no request is wanted twice. */
  get round() {
    return `${this.name} round ${this.#rounds}`;
  }

  get kills() {
    return this.terminal.kills;
  }

  get facts() {
    return {
      batches: [],
      runs: [...this.#pastRuns, ...this.#runs],
      results: this.#looks.at(-1)?.results ?? [],
      requests: this.#requests.map(({ request, round }) => ({
        ...plainRequest(this.site, request),
        prompt: `${round}: ${request.prompt}`,
      })),
      halves: [...this.halves],
      looks: this.#looks,
      unexpected: this.#unexpected,
    };
  }

  below(limit) {
    return this.site.strikes.dice(`${this.name} ${(this.#draws += 1)}`).readUInt32BE() % limit;
  }

  oneOf(choices) {
    return choices[this.below(choices.length)];
  }

  /** Few values, so that research often finds an earlier one again, or a person's. Each row has its first fact. */
  changeFacts() {
    for (const row of this.web.values()) {
      const values = FACTS.map((_, index) => this.oneOf(index === 0 ? [1, 2, 3] : [1, 2, undefined]));
      row.facts = Object.fromEntries(FACTS.map((fact, index) => [fact, values[index]]));
    }
  }

  /** Writes a batch file with these rows. */
  table(keys) {
    const file = `${this.name}-${this.tables.length}.csv`;
    writeFileSync(join(this.out, file), ['name', ...keys, ''].join('\n'));
    for (const [key, row] of new TableModel(keys).rows) {
      this.model.rows.set(key, row);
      this.web.set(key, { volunteers: FACTS.filter(() => this.below(2)) });
    }
    this.changeFacts();
    this.tables.push({ keys, file, out: join(this.out, `table-${this.tables.length}`) });
    return this.tables.at(-1);
  }

  /** Saves a file of the user's into a table's folder. */
  save({ out }, name, content, { isInTheWay }) {
    mkdirSync(out, { recursive: true });
    writeFileSync(join(out, name), content);
    this.usersFiles.push({ name: relative(this.out, join(out, name)), hash: hashOf(content), isInTheWay });
  }

  meet(worker) {
    this.terminal.meet(worker);
  }

  replyTo(request) {
    const bought = !isOfList(request) && {
      key: rowAsked(request),
      shape: shapeOf(request) ?? 'research',
      columns: columnsAsked(request),
    };
    this.#requests.push({ request, round: this.round, bought });
    return { ...this.#script(request), usage: USAGE, midStream: () => this.hold(bought) };
  }

  /** Gives a command that prints a table's result, and notes that. */
  async give(table, args) {
    const mayResume = !args.includes('--detach') && !(this.#looks.at(-1)?.interrupted.length > 0);
    const printed = await this.terminal.give(args, { mayResume });
    expect(printed.error, args.join(' ')).toBeUndefined();
    return Object.assign(table, { id: printed.table ?? printed.id, printed }).printed;
  }

  /**
   * Lets `act` give commands, and looks at what they have left. `statuses` are those that a job may then have. What
   * faults have stopped in a way that the manual allows is resumed first.
   */
  async step(when, act, { statuses = ['completed'] } = {}) {
    this.store ??= await openStore(this.env.LONGHAUL_STORE);
    this.model.columns = this.columns.map(({ description }) => description);
    this.terminal.beginStep();
    this.when = when;
    await act();
    while (await this.#findsNewStops())
      for (const table of this.tables) await this.give(table, ['resume', table.printed?.id ?? table.id]);
    this.#tellModel();

    const look = await this.#look(`after ${when}`, this.tables);
    const unfinished = statuses.length > 1 ? [] : this.model.unfinished;
    look.expected = { statuses, unfinished, cells: this.#expectedCells() };
    return look;
  }

  async lookAfterKill() {
    const isAlone = this.terminal.given <= 1 && !this.terminal.workers.some(({ isReady }) => isReady);
    return isAlone && !this.isBusy ? this.#look(`after kill ${this.kills}, in ${this.when}`) : undefined;
  }

  nextRound() {
    this.#pastRuns.push(...this.#runs.splice(0));
    this.#rounds += 1;
    this.#roundBegan = Date.now();
  }

  nextDay() {
    this.nextRound();
    age(this.env.LONGHAUL_STORE, 24);
    this.model.today += 1;
    this.changeFacts();
  }

  async #look(when, tables) {
    for (const { out } of this.tables)
      for (const [name, text] of Object.entries(filesIn(out)))
        if (isHalfWritten(name, text)) this.halves.add(name);
    let look = await Look.take(this, when, tables);
    // A write that a dead process had sent to S3 can land between two readers.
    if (this.site.kind === 's3' && disagreements(look).length > 0)
      look = await sleep(1000).then(() => Look.take(this, when, tables));
    this.#looks.push(look);
    return look;
  }

  async #findsNewStops() {
    await this.terminal.quiet();
    this.#runs = [];
    for (const id of await this.store.ids('runs')) {
      const { state } = await this.store.run(id).sync();
      const run = state.header && ledgerOf(state);
      const attempts = run?.attempts.filter(({ began }) => began >= this.#roundBegan) ?? [];
      if (attempts.length > 0) this.#runs.push({ ...run, prompt: `${this.round}: ${run.prompt}`, attempts });
    }
    const known = this.stops.size;
    for (const run of this.#runs.filter(isDocumentedStop)) this.stops.add(`${run.id} ${run.attempts.length}`);
    return this.stops.size > known;
  }

  /** Tells it of each response that has been stored since the last time. It throws for one that was not due. */
  #tellModel() {
    const stored = this.#runs
      .flatMap(({ task, attempts }) => attempts.map((attempt) => ({ ...attempt, task })))
      .filter(({ outcome, messageId }) => outcome === 'stored' && !this.#replayed.has(messageId))
      .sort((a, b) => a.ended - b.ended);
    for (const { messageId, task } of stored) {
      this.#replayed.add(messageId);
      const { key, shape, columns } = this.#requests.find(
        ({ request }) => request.messageId === messageId,
      ).bought;
      try {
        if (shape === 'research') this.model.research(key, columns, this.web.get(key), task === 'repair');
        if (shape === 'cells') this.model.fill(key, columns);
      } catch (error) {
        this.#unexpected.push(`in ${this.when}, ${messageId}: ${error.message}`);
      }
    }
  }

  #expectedCells() {
    const cells = {};
    for (const key of this.web.keys()) {
      for (const column of this.model.columns) {
        const cell = this.model.cell(key, column);
        const isSupported = this.isChecked && cell.value !== null && !('was' in cell);
        cells[`${key}: ${column}`] = isSupported ? { ...cell, verdict: 'supported' } : cell;
      }
    }
    return cells;
  }
}
