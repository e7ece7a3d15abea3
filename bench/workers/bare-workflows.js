import {
  executeChild,
  proxyActivities,
  proxyLocalActivities,
  sleep,
  upsertSearchAttributes,
} from '@temporalio/workflow';

const options = { startToCloseTimeout: '10 minutes' };
const { nothing, request } = proxyActivities(options);
const watched = proxyActivities({ ...options, heartbeatTimeout: '30 seconds' });
const local = proxyLocalActivities(options);

/** Empty activities in a row. Given a prompt, every second one asks the model, until it has answered. */
export async function sequence({ activities, prompt }) {
  let isAsking = prompt !== undefined;
  for (let index = 0; index < activities; index += 1) {
    if (isAsking && index % 2 === 1) isAsking = await request(prompt);
    else await nothing();
  }
}

/** As many activities as a run of pauses has: one to open it, one a request, and one to finish. */
export async function pauses({ prompt }) {
  await nothing();
  while (await request(prompt));
  await nothing();
}

/** The least that keeps Longhaul's promises: it stores its job and its result, has a wall timer, and shows its status. */
export async function durablePauses({ prompt, callsTools }) {
  await local.save({ prompt });
  void sleep('1 hour');
  while (await watched.request(prompt)) if (callsTools) await watched.tool();
  await local.save({ status: 'completed' });
  upsertSearchAttributes({ LonghaulStatus: ['completed'] });
}

/** Each child is the workflow named `child`, and makes the requests of one of `prompts`. */
export async function parent({ child, concurrency, prompts }) {
  const waiting = [...prompts];
  const lane = async () => {
    while (waiting.length > 0) await executeChild(child, { args: [{ prompt: waiting.shift() }] });
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
}
