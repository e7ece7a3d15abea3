import type { BetaUsage } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import { isServerResult, isSummary } from './blocks.js';
import type { CacheUse } from './cache.js';
import { canonical, tokensIn } from './digest.js';
import type { Bill, Block, Reply } from './types.js';

export type Usage = Partial<BetaUsage>;

export function sumBills(bills: Bill[]): Bill {
  const total = (field: keyof Bill): number => bills.reduce((sum, bill) => sum + bill[field], 0);
  return {
    inputTokens: total('inputTokens'),
    outputTokens: total('outputTokens'),
    cacheReadTokens: total('cacheReadTokens'),
    cacheWriteTokens: total('cacheWriteTokens'),
    webSearchRequests: total('webSearchRequests'),
    webFetchRequests: total('webFetchRequests'),
  };
}

/** Counts by iteration where there are any, because the top level leaves compaction out. */
export function billFor(usage: Usage): Bill {
  const parts: Usage[] = usage.iterations?.length ? usage.iterations : [usage];
  const total = (count: (part: Usage) => number | null | undefined): number =>
    parts.reduce((sum, part) => sum + (count(part) ?? 0), 0);
  return {
    inputTokens: total((part) => part.input_tokens),
    outputTokens: total((part) => part.output_tokens),
    cacheReadTokens: total((part) => part.cache_read_input_tokens),
    cacheWriteTokens: total((part) => part.cache_creation_input_tokens),
    webSearchRequests: usage.server_tool_use?.web_search_requests ?? 0,
    webFetchRequests: usage.server_tool_use?.web_fetch_requests ?? 0,
  };
}

interface Metered {
  content: Block[];
  promptTokens: number;
  cache: CacheUse;
  scripted: Reply['usage'];
  tier: 'standard' | 'batch';
}

/** The usage at the start of a response, which knows only the prompt, and at its end. */
export function meter({ content, promptTokens, cache, scripted = {}, tier }: Metered): {
  first: Usage;
  final: Usage;
} {
  const sizeOf = (some: Block[]): number => some.reduce((sum, block) => sum + tokensIn(canonical(block)), 0);
  const succeeded = (type: string): number =>
    content.filter((block) => block.type === type && !(block.content as Block).error_code).length;
  const uncached = Math.max(0, promptTokens - cache.read - cache.written);
  const summaryTokens = sizeOf(content.filter(isSummary));
  const written = content.filter((block) => !isServerResult(block) && !isSummary(block));

  // The summariser reads the prompt, and the model then reads only the summary.
  const promptCounts = counts(uncached, summaryTokens, cache);
  const compacted = summaryTokens > 0;
  const top = counts(
    scripted.inputTokens ?? (compacted ? summaryTokens : uncached) + sizeOf(content.filter(isServerResult)),
    scripted.outputTokens ?? Math.max(2, sizeOf(written)),
    compacted ? { read: 0, written: 0, writtenForAnHour: 0 } : cache,
  );
  const iterations = compacted
    ? [
        { type: 'compaction' as const, ...promptCounts },
        { type: 'message' as const, model: null, ...top },
      ]
    : undefined;
  return {
    first: {
      ...top,
      input_tokens: Math.min(uncached, top.input_tokens),
      output_tokens: Math.min(1, top.output_tokens),
      service_tier: tier,
    },
    final: {
      ...top,
      service_tier: tier,
      iterations: scripted.iterations ?? iterations,
      server_tool_use: {
        web_search_requests: scripted.webSearchRequests ?? succeeded('web_search_tool_result'),
        web_fetch_requests: scripted.webFetchRequests ?? succeeded('web_fetch_tool_result'),
      },
    },
  };
}

type Counts = Pick<BetaUsage, 'input_tokens' | 'output_tokens' | 'cache_creation'> & {
  cache_read_input_tokens: number;
  cache_creation_input_tokens: number;
};

function counts(input: number, output: number, cache: CacheUse): Counts {
  return {
    input_tokens: input,
    output_tokens: output,
    cache_read_input_tokens: cache.read,
    cache_creation_input_tokens: cache.written,
    cache_creation: {
      ephemeral_5m_input_tokens: cache.written - cache.writtenForAnHour,
      ephemeral_1h_input_tokens: cache.writtenForAnHour,
    },
  };
}
