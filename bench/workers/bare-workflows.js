import { executeChild, proxyActivities } from '@temporalio/workflow';

const { nothing, request } = proxyActivities({ startToCloseTimeout: '10 minutes' });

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

/** Each child makes the requests of one of `prompts`. */
export async function parent({ children, concurrency, prompts }) {
  let started = 0;
  const lane = async () => {
    while (started < children) {
      const prompt = prompts[started];
      started += 1;
      await executeChild(pauses, { args: [{ prompt }] });
    }
  };
  await Promise.all(Array.from({ length: concurrency }, lane));
}
