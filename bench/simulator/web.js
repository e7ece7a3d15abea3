// A made-up web of things to find: a few are well known and most are not, and many have more than one name.
const SYLLABLES =
  'al bre cor dan el fi gor hal is jun kal lo mer nor os pa quin ro sel tor ul ve wik zan'.split(' ');
const TRADES = ['Energy', 'Cells', 'Power', 'Systems', 'Batteries'];
const REGIONS = 10;
/** How many things one search names, and how much likelier one is to come up in a search of its own region. */
const SEARCH = { names: 20, regionalBoost: 10 };

export class Web {
  #state;
  /** The thing behind each name. */
  byName = new Map();

  constructor(seed, size = 300) {
    this.#state = seed;
    const stems = new Set();
    while (stems.size < 2 * size) stems.add(this.#word());
    const words = [...stems];
    this.things = Array.from({ length: size }, (_, rank) => {
      const [stem, former] = [words[rank], words[size + rank]];
      const name = `${stem} ${this.#pick(TRADES)}`;
      const aliases = [];
      if (this.#random() < 0.5) aliases.push(`${name} GmbH`, name.toUpperCase());
      if (this.#random() < 0.3) aliases.push(stem);
      if (this.#random() < 0.1) aliases.push(`${former} ${this.#pick(TRADES)}`);
      const site =
        this.#random() < 0.2 ? `https://directory.example/${rank}` : `https://${stem.toLowerCase()}.example/`;
      const thing = { name, aliases, site, popularity: 1 / (rank + 1), region: rank % REGIONS };
      for (const each of [name, ...aliases]) this.byName.set(each, thing);
      return thing;
    });
  }

  /** The first eight searches are general, and each later one is of a region. */
  search(number) {
    const weightOf = ({ popularity, region }) =>
      popularity * (number >= 8 && region === number % REGIONS ? SEARCH.regionalBoost : 1);
    return this.things
      .map((thing) => ({ thing, order: -Math.log(this.#random()) / weightOf(thing) }))
      .sort((a, b) => a.order - b.order)
      .slice(0, SEARCH.names)
      .map(({ thing: { name, aliases, site } }) => ({
        name: aliases.length > 0 && this.#random() < 0.5 ? this.#pick(aliases) : name,
        url: this.#random() < 0.7 ? site : null,
        site,
      }));
  }

  /** A judge that is never wrong: the groups of positions whose names are one thing. */
  sameAmong(names) {
    const groups = new Map();
    for (const [index, name] of names.entries())
      groups.set(this.byName.get(name), [...(groups.get(this.byName.get(name)) ?? []), index]);
    return [...groups.values()].filter(({ length }) => length > 1);
  }

  countOf(names) {
    return new Set(names.map((name) => this.byName.get(name))).size;
  }

  #word() {
    const word = this.#pick(SYLLABLES) + this.#pick(SYLLABLES) + this.#pick(SYLLABLES);
    return word[0].toUpperCase() + word.slice(1);
  }

  #pick(choices) {
    return choices[Math.floor(this.#random() * choices.length)];
  }

  /** Seeded, so that every run gives the same figures. */
  #random() {
    this.#state = (this.#state * 48_271) % 2_147_483_647;
    return this.#state / 2_147_483_647;
  }
}
