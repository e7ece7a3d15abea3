// Runs in the prebuilt bundle's sandbox, and fills the Temporal UI's Call Stack tab with what a workflow waits for.
// Temporal would capture a stack for every promise instead, which is two fifths of a workflow's CPU. A worker with
// its own `workflowsPath` keeps those stacks.
import { RawValue } from '@temporalio/common';
import { stackTraceQuery } from '@temporalio/workflow';
import { getActivator } from '@temporalio/workflow/internal';
import { duration } from '../dist/core/text.js';

Error.stackTraceLimit = 0;

export function interceptors() {
  const waits = new Set();
  function track(text, promise) {
    const wait = { text };
    const forget = () => waits.delete(wait);
    waits.add(wait);
    promise.then(forget, forget);
    return promise;
  }

  // The SDK has no public way to answer this query, so a test holds each upgrade of it to this.
  getActivator().queryHandlers.set(stackTraceQuery.name, {
    handler: () => new RawValue(['Waiting for:', ...[...waits].map(({ text }) => `    ${text}`)].join('\n')),
  });
  const outbound = {
    scheduleActivity: (input, next) =>
      track(`the activity ${input.activityType} (${input.options.summary})`, next(input)),
    startTimer: (input, next) => track(`a timer of ${duration(input.durationMs)}`, next(input)),
    startChildWorkflowExecution(input, next) {
      const child = next(input);
      track(
        `the run ${input.options.workflowId}`,
        child.then(([, result]) => result),
      );
      return child;
    },
  };
  return { outbound: [outbound] };
}
