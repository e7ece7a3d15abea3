import { executeChild, proxyActivities } from '@temporalio/workflow';

const { nothing, request } = proxyActivities({ startToCloseTimeout: '1 minute' });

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

export async function parent({ children, concurrency, activities }) {
  let started = 0;
  const lane = async () => {
    while (started++ < children) await executeChild(sequence, { args: [{ activities }] });
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
}
