/** The search attributes by which runs can be filtered in Temporal, with the types they are registered as. */
export const SEARCH_ATTRIBUTES = {
  LonghaulStatus: 'Keyword',
  LonghaulStopReason: 'Keyword',
  LonghaulCostUsd: 'Double',
  LonghaulTag: 'Keyword',
} as const;

export type SearchAttribute = keyof typeof SEARCH_ATTRIBUTES;
