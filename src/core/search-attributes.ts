/** The search attributes by which runs can be filtered in Temporal, with the types they are registered as. */
export const SEARCH_ATTRIBUTES = {
  LonghaulStatus: 'Keyword',
  LonghaulStopReason: 'Keyword',
  LonghaulCostUsd: 'Double',
  LonghaulTag: 'Keyword',
  LonghaulAttention: 'Keyword',
} as const;

export type SearchAttribute = keyof typeof SEARCH_ATTRIBUTES;

/** Why a run that has ended needs a look, the most urgent first. */
export type AttentionReason = 'contradicted' | 'unsupported' | 'unfinished' | 'warning';
