import { encodeAroundBlocks } from '../core/conversation/encoded-blocks.js';
import type { RequestParams } from '../core/job/job.js';

/** The JSON body of a streamed request, in chunks. */
export function encodeRequest(params: RequestParams): Buffer[] {
  // The SDK sends these three as headers.
  const { betas, user_profile_id, workspace_id, messages, ...settings } = params;
  return encodeAroundBlocks((slot) => ({
    ...settings,
    stream: true,
    messages: messages.map((message) =>
      Array.isArray(message.content) ? { ...message, content: message.content.map(slot) } : message,
    ),
  }));
}
