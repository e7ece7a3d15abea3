/** Decides which faults strike, and keeps count of those that did. */
import { createHash } from 'node:crypto';
import { AFTER_THE_REPLY, FAULTS, IN_THE_REPLY, isKill } from './faults.js';

/** The chance of a kind that has not struck yet, so that even a short run sees them all. */
const FIRST_CHANCE = 60;
/** While kills are wanted, a standing worker is this many times as likely to meet one. */
const KILL_FACTOR = 8;
/** A command has its kills set when it starts, and meets the other faults in only one of this many requests. */
const COMMANDS_DRAW_EVERY = 3;

export class Strikes {
  #all = [];
  #pasts = new Map();
  #lastDrawnAt = new Map();

  /** After the time `until`, no more kills are wanted. */
  constructor(seed, killsWanted, until) {
    Object.assign(this, { seed, killsWanted, until });
  }

  get kills() {
    return this.#all.filter(({ kind }) => isKill(kind));
  }

  get wantsKills() {
    return this.kills.length < this.killsWanted && Date.now() < this.until;
  }

  /** Bytes that only the seed and `place` decide. */
  dice(place) {
    return createHash('sha256').update(`${this.seed} ${place}`).digest();
  }

  get struck() {
    return this.#all.filter(({ hasStruck }) => hasStruck());
  }

  get missing() {
    const kinds = new Set(this.struck.map(({ kind }) => kind));
    return Object.keys(FAULTS).filter((kind) => !kinds.has(kind));
  }

  add(site, kind, worker, where, hasStruck = () => true) {
    const victim = FAULTS[kind].of === 'Temporal' ? 'Temporal' : worker.role;
    const at = Date.now();
    this.#all.push({ store: site.kind, kind, victim, where: `${worker.name} ${where}`, at, hasStruck });
    this.#lastDrawnAt.set(kind, Infinity);
  }

  /** What to lay over the reply to a request. The seed, the job, the turn and the try decide. */
  draw(site, request) {
    const worker = site.fleet.senderOf(request);
    const place = `${worker.night?.round ?? ''} ${request.turn} ${request.prompt}`;
    const past = this.#pasts.get(place) ?? { tries: 0, losses: 0 };
    this.#pasts.set(place, past);
    const dice = this.dice(`${past.tries++} ${place}`);
    const aim = { site, request, worker, losses: past.losses, number: dice[8] };
    const fated = worker.traps.spring('kill the command', 'kill Temporal');
    const isSpared = worker.night && dice[9] % COMMANDS_DRAW_EVERY > 0;

    const [step] = [IN_THE_REPLY, AFTER_THE_REPLY].map((faults, index) => {
      const roll = dice.readUInt32BE(index * 4) % 1000;
      const kind = faults[fated]?.when(aim) ? fated : !isSpared && this.#pick(faults, aim, roll);
      if (faults[kind]?.isLoss) past.losses += 1;
      const count = (hasStruck) => this.add(site, kind, worker, request.requestId, hasStruck);
      return kind ? faults[kind].strike({ ...aim, kind, count }) : undefined;
    });
    return step;
  }

  #pick(faults, aim, roll) {
    const factor = aim.worker.isStanding && this.wantsKills ? KILL_FACTOR : 1;
    let passed = 0;
    // From the end, where the rare kinds are.
    for (const [kind, { of, chance: usual, when }] of Object.entries(faults).reverse()) {
      const chance = of === 'process' && isKill(kind) ? usual * factor : usual;
      const isOwed = Date.now() - (this.#lastDrawnAt.get(kind) ?? 0) > 10_000;
      if (when(aim)) passed += isOwed ? Math.max(chance, FIRST_CHANCE) : chance;
      if (roll >= passed) continue;
      if (isOwed) this.#lastDrawnAt.set(kind, Date.now());
      return kind;
    }
    return undefined;
  }
}
