/** What a follow-up says to the model. The system prompt cannot change, and its date is the first run's. */
import { tagged } from './task.js';

/** `writeUp` is what the run wrote at its limit, which the user has read and the conversation does not hold. */
export function followUpPrompt(question: string, date: string, writeUp: string): string {
  const earlier = writeUp
    ? ['Before this question you stopped at a limit, and gave me this write-up:', tagged('write_up', writeUp)]
    : [];
  return [question, reminder(date), ...earlier].join('\n\n');
}

/** The user's own question in such a prompt. */
export function askedIn(prompt: string): string {
  const at = prompt.replace(/\d/g, '0').indexOf(`\n\n${reminder('0000-00-00')}`);
  return at < 0 ? prompt : prompt.slice(0, at);
}

function reminder(date: string): string {
  return `(Today's date is ${date}. Write your whole answer after your last tool call.)`;
}
