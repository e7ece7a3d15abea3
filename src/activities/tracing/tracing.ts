/**
 * OpenTelemetry for a worker: a run's span, Temporal's spans for its activities, and under those the SDK's own.
 * Nothing is added to workflows. Temporal's workflow interceptors draw span ids from the workflow's random numbers,
 * which changes the ids that it makes, so a history could replay only with tracing as it was.
 */
import {
  type Attributes,
  context,
  ROOT_CONTEXT,
  SpanStatusCode,
  trace,
  type TracerProvider,
} from '@opentelemetry/api';
import { AsyncLocalStorageContextManager } from '@opentelemetry/context-async-hooks';
import { baggageUtils } from '@opentelemetry/core';
import { Resource } from '@opentelemetry/resources';
import { BasicTracerProvider, BatchSpanProcessor, type ReadableSpan } from '@opentelemetry/sdk-trace-base';
import { Context } from '@temporalio/activity';
import { OpenTelemetryActivityInboundInterceptor } from '@temporalio/interceptors-opentelemetry/lib/worker';
import { type Config, variableIn } from '../../config.js';
import type { BatchOutcome } from '../../core/log/batch.js';
import type { Ref, Step } from '../../core/protocol.js';
import type { Outcome } from '../../core/job/result.js';
import { toUsd } from '../../core/usage.js';
import type { Store } from '../../store/store.js';
import { otlpExporter } from './exporter.js';
import { ChosenIds, type Kind, RunSpans } from './run-spans.js';

export interface Tracing {
  provider: TracerProvider;
  traced(activities: object): object;
  /** Sends what is waiting. It never throws. */
  flush(): Promise<void>;
}

type Activity = (input: Partial<Ref>) => Promise<unknown>;

export function startTracing(url: string, config: Config, store: Store): Tracing {
  const read = variableIn(config.env);
  const ids = new ChosenIds();
  const named = read('OTEL_SERVICE_NAME');
  const provider = new BasicTracerProvider({
    idGenerator: ids,
    resource: new Resource({
      'service.name': 'longhaul',
      ...baggageUtils.parseKeyPairsIntoRecord(read('OTEL_RESOURCE_ATTRIBUTES')),
      ...(named && { 'service.name': named }),
    }),
    spanProcessors: [new PrivateSpanProcessor(otlpExporter(url, config))],
  });
  // A client of the user's, and tools, find these. Neither replaces one that the program has set up itself.
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  trace.setGlobalTracerProvider(provider);
  const spans = new RunSpans(store, provider.getTracer('longhaul'), ids);
  const tracer = provider.getTracer('@temporalio/interceptor-activity');

  async function endSpan(kind: Kind, ref: Ref, outcome: Outcome | BatchOutcome): Promise<void> {
    const span = (await spans.whole(kind, ref)).setAttributes(attributesOfEnding(outcome));
    if ('status' in outcome && outcome.status === 'failed') span.setStatus({ code: SpanStatusCode.ERROR });
    span.end();
  }

  async function perform(name: string, activity: Activity, input: Partial<Ref>): Promise<unknown> {
    const current = Context.current();
    const { id, execution } = input;
    if (id === undefined || execution === undefined) return activity(input);
    const kind = current.info.workflowType === 'batch' ? 'batch' : 'run';
    // If the store is away, the activity is the one to say so.
    const parent = await spans.contextOf(kind, { id, execution }).catch(() => ROOT_CONTEXT);
    const interceptor = new OpenTelemetryActivityInboundInterceptor(current, { tracer });
    const output = await context.with(parent, () =>
      interceptor.execute({ args: [input], headers: {} }, async () => {
        const result = await activity(input);
        if (name === 'callModel') trace.getActiveSpan()?.setAttributes(attributesOfStep(result as Step));
        return result;
      }),
    );
    if (name === 'finishRun' || name === 'finishBatch')
      await endSpan(kind, { id, execution }, output as Outcome | BatchOutcome).catch(() => undefined);
    return output;
  }

  return {
    provider,
    traced: (activities) =>
      Object.fromEntries(
        Object.entries(activities).map(([name, activity]) => [
          name,
          (input: Partial<Ref>) => perform(name, activity as Activity, input),
        ]),
      ),
    flush: () => provider.forceFlush().catch(() => undefined),
  };
}

function attributesOfStep(step: Step): Attributes {
  if (step.outcome !== 'segment') return {};
  const { micros, stopReason, usage } = step.turn;
  return {
    'longhaul.cost_usd': toUsd(micros),
    'longhaul.stop_reason': stopReason,
    'longhaul.searches': usage.webSearchRequests,
  };
}

function attributesOfEnding(outcome: Outcome | BatchOutcome): Attributes {
  if (!('status' in outcome)) return { 'longhaul.cost_usd': outcome.costUsd };
  return {
    'longhaul.status': outcome.status,
    'longhaul.reason': 'reason' in outcome ? outcome.reason : undefined,
    'longhaul.stop_reason': outcome.stopReason ?? undefined,
    'longhaul.cost_usd': outcome.costUsd,
    'longhaul.searches': outcome.usage.webSearchRequests,
  };
}

/** An id that Longhaul chose begins with words of the prompt, and a random part follows them. */
const WORDS_OF_PROMPT = /^[a-z0-9-]+(?=-[0-9a-f]{8}(\.|$))/;
const IDS = ['temporalWorkflowId', 'longhaul.id', 'longhaul.batch'];

/** Keeps prompts and answers out of spans, whoever made them. */
class PrivateSpanProcessor extends BatchSpanProcessor {
  override onEnd(span: ReadableSpan): void {
    const { attributes } = span;
    for (const name of IDS) {
      const id = attributes[name];
      if (typeof id === 'string') attributes[name] = id.replace(WORDS_OF_PROMPT, '*');
    }
    // An error's message can quote the request or the response. Its type stays.
    delete span.status.message;
    for (const event of span.events) {
      if (event.name === 'exception')
        event.attributes = { 'exception.type': event.attributes?.['exception.type'] };
    }
    super.onEnd(span);
  }
}
