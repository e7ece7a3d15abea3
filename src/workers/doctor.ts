/** What `doctor` checks, with the same code that a worker starts with. */
import { randomUUID } from 'node:crypto';
import { knowsAttributes } from '../activities/searchable.js';
import { accessFrom } from '../claude/access.js';
import { probe } from '../claude/probe.js';
import { type Config, readConfig, type Settings } from '../config.js';
import { messageOf } from '../core/errors.js';
import type { Finding } from '../core/finding.js';
import { CHEAP_MODEL } from '../core/job/job.js';
import { priceOf } from '../core/prices.js';
import { SEARCH_ATTRIBUTES, type SearchAttribute } from '../core/search-attributes.js';
import { DEFAULT_MODEL } from '../jobs/models.js';
import { pricesWith, readPrices } from '../jobs/prices.js';
import { Context } from '../lifecycle/context.js';
import { isQueueServed } from '../lifecycle/temporal/liveness.js';
import { schedulesOf } from '../lifecycle/schedules/commands.js';
import { proxyFor } from '../proxy.js';
import type { Store } from '../store/store.js';
import { findDamage } from './find-damage.js';

/** How long the store is read for, unless all of it is asked for. */
const READING_MS = 10_000;

/** Every check runs, whatever the others find. None buys anything. */
export async function examine(
  options: Settings & { model?: string; taskQueue?: string; all?: boolean },
): Promise<Finding[]> {
  const { model = DEFAULT_MODEL, taskQueue, all = false } = options;
  const config = readConfig(options);
  const opening = Context.open(options);
  const checks: Record<string, () => Promise<Finding[]> | Finding[]> = {
    key: () => checkAccess(config, model),
    price: () => checkPrice(config, model),
    proxy: () => checkProxy(config),
    store: async () => checkStore(await opening, all ? Infinity : READING_MS),
    temporal: async () => checkTemporal(await opening, taskQueue),
  };
  const results = Object.entries(checks).map(async ([check, perform]): Promise<Finding[]> => {
    try {
      return await perform();
    } catch (error) {
      // Work for standing workers needs no key here.
      const isElsewhere = check === 'key' && taskQueue !== undefined;
      const note = isElsewhere ? ' Only the workers need it, so run doctor there too.' : '';
      return [{ check, status: isElsewhere ? 'warn' : 'fail', message: messageOf(error) + note }];
    }
  });
  const findings = (await Promise.all(results)).flat();
  await opening.then((context) => context.close()).catch(() => undefined);
  return findings;
}

async function checkAccess(config: Config, model: string): Promise<Finding[]> {
  const access = accessFrom(config);
  const [findings, cheap] = await Promise.all([
    probe(access, model, 'Choose another with --model.'),
    probe(
      access,
      config.cheapModel ?? CHEAP_MODEL,
      "Each job's own model will fill cells, check and compare, at its higher price. Name another with LONGHAUL_CHEAP_MODEL.",
    ),
  ]);
  // Jobs go on without the cheap model, so its absence is no failure.
  const ofCheapModel = cheap
    .filter(({ check }) => check === 'model')
    .map(({ status, message }): Finding => ({
      check: 'cheap_model',
      status: status === 'ok' ? 'ok' : 'warn',
      message,
    }));
  return [...findings, ...ofCheapModel];
}

async function checkPrice(config: Config, model: string): Promise<Finding[]> {
  const price = priceOf(model, pricesWith(await readPrices(config)));
  const message = price
    ? `$${price.input} in and $${price.output} out, per million tokens.`
    : `${model} has none, so it is counted at the highest known rates. Add it to a file that LONGHAUL_PRICES names.`;
  return [{ check: 'price', status: price ? 'ok' : 'warn', message }];
}

function checkProxy({ env, baseUrl }: Config): Finding[] {
  const proxy = proxyFor(baseUrl && URL.canParse(baseUrl) ? baseUrl : 'https://api.anthropic.com', env);
  // Its origin leaves out any password.
  const message = proxy ? `Requests go through ${new URL(proxy).origin}.` : 'None is used for the API.';
  return [{ check: 'proxy', status: 'ok', message }];
}

async function checkStore({ store }: Context, readingMs: number): Promise<Finding[]> {
  await assertWritable(store);
  return [
    { check: 'store', status: 'ok', message: `${store.storage.location} can be written.` },
    ...(await findDamage(store, readingMs)),
  ];
}

async function checkTemporal(context: Context, taskQueue: string | undefined): Promise<Finding[]> {
  const { client, server } = await context.temporal();
  const { usesEmbeddedServer } = context.config;
  const where = `${server.connection.address ?? 'localhost:7233'}, namespace ${server.namespace}`;
  const missing: SearchAttribute[] = [];
  for (const name of Object.keys(SEARCH_ATTRIBUTES) as SearchAttribute[])
    if (!(await knowsAttributes(client, [name]))) missing.push(name);
  const flags = missing.map((name) => `--name ${name} --type ${SEARCH_ATTRIBUTES[name]}`).join(' ');
  const fix = usesEmbeddedServer
    ? 'longhaul down && longhaul up'
    : `temporal operator search-attribute create ${flags}`;
  return [
    {
      check: 'temporal',
      status: 'ok',
      message: `${usesEmbeddedServer ? 'The embedded server is up' : 'It answers'} at ${where}.`,
    },
    missing.length === 0
      ? { check: 'attributes', status: 'ok', message: 'The search attributes are registered.' }
      : {
          check: 'attributes',
          status: 'warn',
          message: `Runs cannot be filtered by ${missing.join(', ')}. To add them: ${fix}`,
        },
    ...(await checkWorkers(context, taskQueue)),
  ];
}

/** A standing worker is needed for the queue that was named, and for that of each schedule that is not paused. */
async function checkWorkers(context: Context, taskQueue: string | undefined): Promise<Finding[]> {
  const { client } = await context.temporal();
  // A store that cannot be read has a line of its own.
  const schedules = await schedulesOf(context)
    .list()
    .catch(() => []);
  const queues = new Set(
    [taskQueue ?? [], schedules.filter(({ paused }) => !paused).map((each) => each.taskQueue)].flat(),
  );
  if (queues.size === 0)
    return [
      {
        check: 'worker',
        status: 'ok',
        message: 'None is needed: commands bring their own, and no schedule is active.',
      },
    ];
  return Promise.all(
    [...queues].map(async (queue): Promise<Finding> =>
      (await isQueueServed(client, queue))
        ? { check: 'worker', status: 'ok', message: `A worker polls ${queue}.` }
        : {
            check: 'worker',
            status: 'fail',
            message: `No worker polls ${queue}. Start one: longhaul worker --task-queue ${queue}`,
          },
    ),
  );
}

/** Throws the store's own error if a file cannot be created in it. */
export async function assertWritable({ storage }: Store): Promise<void> {
  const folder = `probes/${randomUUID()}`;
  await storage.create(`${folder}/write`, Buffer.alloc(0));
  await storage.remove(folder);
}
