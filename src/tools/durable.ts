import type { BetaRunnableTool, BetaToolRunContext } from '@anthropic-ai/sdk/lib/tools/BetaRunnableTool';

export interface Durability {
  /** An interrupted call may be run again. Otherwise the model is told that its outcome is unknown. */
  idempotent?: boolean;
  /** A duration such as `30s`, or milliseconds. @default '10m' */
  timeout?: string | number;
  /** Each call stops the run as `needs_approval` until someone approves or denies it. */
  approval?: boolean;
}

/** One of the Anthropic SDK's runnable tools, with or without durability options. */
export type Tool = BetaRunnableTool & { durability?: Durability };

export interface CallContext {
  /** The same for every try of one call, and different for every other call. */
  idempotencyKey: string;
  /** Fires when the call times out, or the run is cancelled or out of time. */
  signal: AbortSignal;
  /** The id of the run that makes the call. */
  runId: string;
  /** The job's tag, if it has one. */
  tag?: string;
}

/** Adds durability options to an SDK tool. */
export function durable<Input>(tool: BetaRunnableTool<Input>, durability: Durability): Tool {
  return { ...tool, durability };
}

/** Types the second argument of a tool's `run`, to which Longhaul adds these fields. */
export function callContext(context: BetaToolRunContext | undefined): CallContext {
  if (!context || !('idempotencyKey' in context)) throw new Error('This tool was not called by Longhaul.');
  return context as BetaToolRunContext & CallContext;
}
