/**
 * The span of one execution of a run or a batch. Its ids follow from the execution, so every worker puts its
 * activities under the same span with nothing passed through the workflow, and the one that stores the result ends it.
 */
import { createHash } from 'node:crypto';
import { type Context, ROOT_CONTEXT, type Span, trace, type Tracer } from '@opentelemetry/api';
import { type IdGenerator, RandomIdGenerator } from '@opentelemetry/sdk-trace-base';
import { LRUCache } from 'lru-cache';
import type { Ref } from '../../core/protocol.js';
import type { Store } from '../../store/store.js';

/** A tracer takes no ids from its caller, so they are handed to its generator. */
export class ChosenIds implements IdGenerator {
  readonly #random = new RandomIdGenerator();
  #digest: string | undefined;

  generateTraceId = (): string => this.#digest?.slice(0, 32) ?? this.#random.generateTraceId();
  generateSpanId = (): string => this.#digest?.slice(32, 48) ?? this.#random.generateSpanId();

  for({ id, execution }: Ref, start: () => Span): Span {
    this.#digest = createHash('sha256').update(`${id}\n${execution}`).digest('hex');
    try {
      return start();
    } finally {
      this.#digest = undefined;
    }
  }
}

export type Kind = 'run' | 'batch';

export class RunSpans {
  /** For each execution: the run that it serves as a side run, if any. */
  readonly #parents = new LRUCache<string, { id?: string }>({ max: 10_000 });

  constructor(
    private readonly store: Store,
    private readonly tracer: Tracer,
    private readonly ids: ChosenIds,
  ) {}

  /** For the spans of an activity. The span in it is never ended, and so never sent. */
  async contextOf(kind: Kind, ref: Ref): Promise<Context> {
    return trace.setSpan(ROOT_CONTEXT, await this.#start(kind, ref));
  }

  /** The span to end, from the start of the execution on. */
  async whole(kind: Kind, ref: Ref): Promise<Span> {
    const { executions, header } = (await this.store.log({ kind, id: ref.id }).sync()).state;
    const startedAt = executions.find(({ token }) => token === ref.execution)?.at;
    const span = await this.#start(kind, ref, startedAt === undefined ? undefined : new Date(startedAt));
    span.setAttribute('longhaul.id', ref.id);
    if (header?.type !== 'job') return span.setAttributes({ 'longhaul.tag': header?.tag });
    return span.setAttributes({
      'longhaul.tag': header.job.tag,
      'longhaul.model': header.job.params.model,
      'longhaul.batch': header.batch,
      'longhaul.task': header.parent?.task,
    });
  }

  /** A side run is part of its parent's trace. A batch's jobs each have their own, since a night has thousands. */
  async #start(kind: Kind, ref: Ref, startTime?: Date): Promise<Span> {
    const id = kind === 'run' ? await this.#parentOf(ref) : undefined;
    const parent = id === undefined ? ROOT_CONTEXT : await this.contextOf('run', { ...ref, id });
    return this.ids.for(ref, () => this.tracer.startSpan(`longhaul.${kind}`, { startTime }, parent));
  }

  async #parentOf({ id, execution }: Ref): Promise<string | undefined> {
    const key = `${id}\n${execution}`;
    if (!this.#parents.has(key)) {
      const parent = (await this.store.readRun(id)).header?.parent;
      this.#parents.set(key, { id: parent?.task && parent.id });
    }
    return this.#parents.get(key)?.id;
  }
}
