/** Gives a night's commands, sets their kills, and gives each again until it gets through, as a user would. */
import { rmSync } from 'node:fs';

/** A kill waits for one of a process's first commits. Each process then does a little of the work, so kills meet all of it. */
const COMMITS = { correct: 2, spend: 3, cancel: 10, other: 32 };
const [REQUESTS, WRITES] = [4, 16];
/** Nearly all of a kill's cost is the next process's start, so a step is killed often before it may end. */
const KILLS_IN_A_STEP = 14;
const MOST_ERRORS = 10;
/** A client's calls go on failing for a while after Temporal is back. */
const RECONNECT_MS = 5000;

/** A command that fails after it has printed its result, or that crashes, says why on standard error alone. */
function printedBy({ code, stdout, log }) {
  const printed = JSON.parse(stdout || '{}');
  return printed.error || code === 0 || code === 3 ? printed : { error: { message: log.slice(-1000) } };
}

export class Terminal {
  workers = [];
  /** The commands that are being given. */
  given = 0;
  #killsUntil = 0;

  constructor(night) {
    this.night = night;
  }

  get kills() {
    return this.workers.filter(({ isKilled }) => isKilled).length;
  }

  /** Unless kills are wanted, every other step gets one. */
  beginStep() {
    const { site } = this.night;
    this.#killsUntil = this.kills + (site.strikes.wantsKills ? KILLS_IN_A_STEP : this.night.below(2));
  }

  /** Sets the traps of a process that has just started. The first to spring kills it, and it may reach none. */
  meet(worker) {
    const { night } = this;
    const { strikes } = night.site;
    this.workers.push(worker);
    if (this.kills >= this.#killsUntil || (strikes.killsWanted > 0 && !strikes.wantsKills)) return;
    const set = (kind, within) => night.site.setTrap(worker, kind, night.below(within));
    set(night.oneOf(['kill before a commit', 'kill after a commit']), COMMITS[worker.role] ?? COMMITS.other);
    if (night.below(2) === 0) set('kill the command', REQUESTS);
    if (night.below(2) === 0) set('kill before a receipt', 2);
    if (night.below(3) > 0) set('kill while writing output', WRITES);
    if (night.below(2) === 0 && strikes.wantsKills) set('kill Temporal', 2);
  }

  /** Resolves when every process has ended, those in the background too. */
  async quiet() {
    for (let known = 0; known < this.workers.length;) {
      known = this.workers.length;
      await Promise.all(this.workers.map(({ closed }) => closed));
    }
  }

  /**
   * Returns the JSON that the command printed. `args` may be a function, which is asked before each try. After a kill,
   * `until` may give up, and if `mayResume`, the user may go on with `resume` for what the command has left interrupted.
   */
  async give(command, { until = () => false, mayResume = false } = {}) {
    let args = command;
    this.given += 1;
    try {
      for (let errors = 0; errors < MOST_ERRORS;) {
        const ended = await this.#giveOnce(typeof args === 'function' ? args() : args);
        if (ended.signal === 'SIGKILL') {
          const [id] = (await this.night.lookAfterKill())?.interrupted ?? [];
          if (until()) return undefined;
          // A list's id stands for its table too.
          if (id && mayResume && this.night.below(4) === 0) args = ['resume', id.replace(/\.table-.*/, '')];
          continue;
        }
        const printed = printedBy(ended);
        if (!printed.error || !this.#isExcused(printed.error, ended)) return printed;
        this.night.stops.add(`${ended.worker.name}: ${printed.error.message}`);
        errors += 1;
      }
      throw new Error(`The command fails ${MOST_ERRORS} times: ${[...this.night.stops].join('\n')}`);
    } finally {
      this.given -= 1;
    }
  }

  #giveOnce(args) {
    const { night } = this;
    for (const { out } of night.tables) rmSync(`${out}.struck`, { force: true });
    return night.site.fleet.command(night, [...args, '--json']);
  }

  /** A command may end with an error that names the fault which it met. */
  #isExcused({ reason, message }, { began }) {
    const { temporalTurn, temporalBackAt } = this.night.site;
    const lackedTemporal = temporalTurn.activeCount > 0 || temporalBackAt + RECONNECT_MS > began;
    return (
      reason === 'store' ||
      /output refused|Cannot (read|write to) the store/.test(message) ||
      (lackedTemporal && /Temporal/.test(message))
    );
  }
}
