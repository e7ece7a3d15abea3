/** The job that researches some columns of a row. It sees neither the row's answer nor its old values. */
import type { Column } from '../../core/job/columns.js';
import { asWritten, columnList, systemForPart, withLastWord } from '../../core/job/house-rules.js';
import type { FrozenJob } from '../../core/job/job.js';
import { plainJobFrom } from '../../core/job/question.js';
import { withCitations } from '../task.js';

const ONLY_THESE =
  'The rest of this has been researched already. Research only these columns, and answer nothing else:';

/** It has the model, tools, attachments and question of the row's job, and is one conversation even if that is deep. */
export function researchJob(job: FrozenJob, columns: Column[], date: string): FrozenJob {
  const { messages } = asWritten(job).params;
  // A cell needs evidence, so the attachments must be citable.
  const citing = messages.map((message) =>
    message.role === 'user' && Array.isArray(message.content)
      ? { ...message, content: message.content.map(withCitations) }
      : message,
  );
  const plain = plainJobFrom(job, []);
  return {
    ...plain,
    params: {
      ...plain.params,
      system: systemForPart(job, date, columns),
      messages: withLastWord(citing, `${ONLY_THESE}\n${columnList(columns)}`),
    },
    policy: { onMaxTokens: 'continue', output: 'none', wrapUp: false },
  };
}
