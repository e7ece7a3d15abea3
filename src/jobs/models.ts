import type { BetaToolUnion } from '@anthropic-ai/sdk/resources/beta';
import type { ServerToolName } from '../core/job/job.js';
import { plainModelId } from '../core/conversation/providers.js';

export const DEFAULT_MODEL = 'claude-sonnet-5-6';

// One long page can otherwise cost more than the rest of a run, on every later request.
const FETCH_DEFAULTS = { max_content_tokens: 25_000, citations: { enabled: true } };

const CURRENT_TOOLS: Record<ServerToolName, BetaToolUnion> = {
  web_search: { type: 'web_search_20260318', name: 'web_search' },
  web_fetch: { type: 'web_fetch_20260318', name: 'web_fetch', ...FETCH_DEFAULTS },
  code_execution: { type: 'code_execution_20260521', name: 'code_execution' },
};

const OLDER_TOOLS: Record<ServerToolName, BetaToolUnion> = {
  web_search: { type: 'web_search_20250305', name: 'web_search' },
  web_fetch: { type: 'web_fetch_20250910', name: 'web_fetch', ...FETCH_DEFAULTS },
  code_execution: { type: 'code_execution_20250825', name: 'code_execution' },
};

interface ModelTraits {
  serverTools: Record<ServerToolName, BetaToolUnion>;
  contextTokens: number;
  maxOutputTokens: number;
  takesEffort: boolean;
  takesFiltering: boolean;
  takesPrefill: boolean;
  takesForcedToolChoice: boolean;
  refusedThinking: string[];
}

const LENIENT: ModelTraits = {
  serverTools: CURRENT_TOOLS,
  contextTokens: 1_000_000,
  maxOutputTokens: 128_000,
  takesEffort: true,
  takesFiltering: true,
  takesPrefill: false,
  takesForcedToolChoice: true,
  refusedThinking: [],
};

const TRAITS: [RegExp, Partial<ModelTraits>][] = [
  [
    /^claude-\w+-4(-[015])?(-\d{8})?$/,
    {
      serverTools: OLDER_TOOLS,
      takesEffort: false,
      takesFiltering: false,
      contextTokens: 200_000,
      maxOutputTokens: 64_000,
      takesPrefill: true,
      refusedThinking: ['adaptive'],
    },
  ],
  [/^claude-\w+-4-6$/, {}],
  [
    /^claude-((opus|sonnet)-5-[56]|fable-5-[12])$/,
    { takesForcedToolChoice: false, refusedThinking: ['enabled', 'disabled'] },
  ],
  [/^claude-(fable|mythos)-5(-[12])?$/, { refusedThinking: ['enabled', 'disabled'] }],
  [/^claude-(opus-4-[78]|(opus|sonnet)-5|haiku-5-5)$/, { refusedThinking: ['enabled'] }],
];

/** What a model is known to need and to refuse. Every setting is allowed for a model that is not listed. */
export function traitsOf(model: string): ModelTraits {
  const known = TRAITS.find(([pattern]) => pattern.test(plainModelId(model)));
  return { ...LENIENT, ...(known ? known[1] : { maxOutputTokens: Infinity }) };
}
