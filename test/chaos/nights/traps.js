/** Faults that wait for a process to reach a kind of place, and let `skip` such places pass first. */
export class Traps {
  #waiting = new Map();

  set(kind, skip) {
    if (!this.#waiting.has(kind)) this.#waiting.set(kind, skip);
  }

  /** The one of these kinds that springs here, if any. */
  spring(...kinds) {
    for (const kind of kinds.filter((each) => this.#waiting.has(each))) {
      const skip = this.#waiting.get(kind);
      if (skip === 0) return (this.#waiting.delete(kind), kind);
      this.#waiting.set(kind, skip - 1);
    }
    return undefined;
  }
}
