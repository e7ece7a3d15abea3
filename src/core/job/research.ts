/** How a job gets its answer. It is chosen once, when the job is frozen. */
import type { Evidence } from './claims.js';
import type { ListSettings } from './list.js';

export interface DeepSettings {
  /** The most questions in the plan, and in each look for gaps. @default 8 */
  branches: number;
  /** The most looks for gaps. @default 2 */
  rounds: number;
  /** Stop as `needs_approval` with the plan, before any branch starts. @default false */
  reviewPlan: boolean;
}

/** What some research found: its own words, and the passages of the sources that they rest on. */
export interface Findings {
  /** The run that did the research. */
  runId: string;
  subject: string;
  text: string;
  /** A quote from a search result is very short, so each comes with the `statement` that cites it. */
  evidence: (Evidence & { statement?: string })[];
}

/** A question about finished research. Nothing is planned or searched, and each part is read in one request. */
export interface Reading {
  parts: Findings[][];
  /** The subjects that have no findings, and why. */
  notCovered: string[];
}

export type Research =
  /** The run talks to the model itself. In every other kind, side runs do. */
  | { kind: 'conversation' }
  | ({ kind: 'deep' } & DeepSettings)
  | ({ kind: 'reading' } & Reading)
  | ({ kind: 'list' } & DeepSettings & ListSettings);

export type ResearchKind = Research['kind'];

export const CONVERSATION: Research = { kind: 'conversation' };

export function listSettingsOf({ research }: { research: Research }): ListSettings | undefined {
  return research.kind === 'list' ? research : undefined;
}

/** The research that a job asks for, as its user wrote it. */
export function researchOf({ deep }: { deep?: boolean | Partial<DeepSettings> }): Research {
  if (!deep) return CONVERSATION;
  return { kind: 'deep', branches: 8, rounds: 2, reviewPlan: false, ...(deep !== true && deep) };
}
