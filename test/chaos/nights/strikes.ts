/** Decides which faults strike, and keeps count of those that did. */
import { createHash } from 'node:crypto';
import { AFTER_THE_REPLY, FAULTS, IN_THE_REPLY } from './faults.js';

/** The chance of a kind that has not struck yet, so that even a short run sees them all. */
const FIRST_CHANCE = 60;

export class Strikes {
  #all = [];
  #pasts = new Map();
  #lastDrawnAt = new Map();

  constructor(seed) {
    this.seed = seed;
  }

  get struck() {
    return this.#all.filter(({ hasStruck }) => hasStruck());
  }

  get missing() {
    const kinds = new Set(this.struck.map(({ kind }) => kind));
    return Object.keys(FAULTS).filter((kind) => !kinds.has(kind));
  }

  add(site, kind, where, hasStruck = () => true) {
    this.#all.push({ store: site.kind, kind, where, at: Date.now(), hasStruck });
    this.#lastDrawnAt.set(kind, Infinity);
  }

  /** What to lay over the reply to a request. The seed, the job, the turn and the try decide. */
  draw(site, request) {
    const place = `${request.turn} ${request.prompt}`;
    const past = this.#pasts.get(place) ?? { tries: 0, losses: 0 };
    this.#pasts.set(place, past);
    const dice = createHash('sha256').update(`${this.seed} ${past.tries++} ${place}`).digest();
    const worker = site.fleet.senderOf(request);
    const aim = { site, request, worker, losses: past.losses, number: dice[8] };

    const [step] = [IN_THE_REPLY, AFTER_THE_REPLY].map((faults, index) => {
      const kind = this.#pick(faults, aim, dice.readUInt32BE(index * 4) % 1000);
      if (faults[kind]?.isLoss) past.losses += 1;
      const count = (hasStruck) => this.add(site, kind, `${worker.name} ${request.requestId}`, hasStruck);
      return kind && faults[kind].strike({ ...aim, kind, count });
    });
    return step;
  }

  #pick(faults, aim, roll) {
    let passed = 0;
    // From the end, where the rare kinds are.
    for (const [kind, { chance, when }] of Object.entries(faults).reverse()) {
      const isOwed = Date.now() - (this.#lastDrawnAt.get(kind) ?? 0) > 10_000;
      if (when(aim)) passed += isOwed ? Math.max(chance, FIRST_CHANCE) : chance;
      if (roll >= passed) continue;
      if (isOwed) this.#lastDrawnAt.set(kind, Date.now());
      return kind;
    }
    return undefined;
  }
}
