/** The kinds of night. Each runs its batches by `night.batch`, or hands one that has begun to `night.follow`. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

const MIXED = ['story', 'checked', 'story', 'refused', 'capped', 'story'];

export const NIGHTS = {
  batch: (night) => night.batch(night.jobs(MIXED)),

  async edited(night) {
    const file = join(night.out, 'jobs.csv');
    const [dropped, ...kept] = night.jobs(['story', 'story', 'refused', 'checked']);
    await night.batch([dropped, ...kept], { file });
    await night.batch([...night.jobs(['story', 'story']), ...kept.toReversed()], { file });
  },

  economy: (night) => night.batch(night.jobs(MIXED), { economy: true }),

  checks: (night) => night.batch(night.jobs(['checked', 'checked', 'checked'])),

  deep: (night) => night.batch(night.jobs(['deep', 'deep'])),

  /** Jobs that never finish, and money for fewer than half of them. */
  budget: (night) => night.batch(night.jobs(Array(10).fill('endless')), { budgetUsd: 2.2, concurrency: 3 }),

  async schedule(night) {
    const { longhaul, store, temporalTurn } = night.site;
    const [name, jobs] = [`nightly-${night.name}`, night.jobs(MIXED)];
    const out = join(night.out, 'nights');
    await temporalTurn(async () => {
      await longhaul.schedules.add(name, { jobs, out, cron: '0 2 29 2 *', timeZone: 'UTC' });
      await longhaul.schedules.trigger(name);
    });
    for (;;) {
      const id = (await store.ids('batches')).find((each) => each.startsWith(`${name}-`));
      if (id && (await store.batch(id).sync()).state.execution)
        return night.follow(id, jobs, { out: join(out, id.replaceAll(':', '-')) });
      await sleep(1000);
    }
  },

  /** A command with a worker of its own, given again whenever it is killed. */
  foreground: (night) => night.batch(night.jobs(MIXED), {}, { inForeground: true }),
};
