/** Keeps prompts and answers out of spans, whoever made them. */
import type { Attributes } from '@opentelemetry/api';
import { BatchSpanProcessor, type ReadableSpan } from '@opentelemetry/sdk-trace-base';

/** An id that Longhaul chose begins with words of the prompt, and a random part follows them. */
const WORDS_OF_PROMPT = /^[a-z0-9-]+(?=-[0-9a-f]{8}(\.|$))/;
const IDS = ['temporalWorkflowId', 'longhaul.id', 'longhaul.batch'];

export class PrivateSpanProcessor extends BatchSpanProcessor {
  override onEnd(span: ReadableSpan): void {
    const attributes: Attributes = span.attributes;
    for (const name of IDS) {
      const id = attributes[name];
      if (typeof id === 'string') attributes[name] = id.replace(WORDS_OF_PROMPT, '*');
    }
    // An error's message can quote the request or the response. Its type stays.
    delete span.status.message;
    for (const event of span.events) {
      if (event.name === 'exception')
        event.attributes = { 'exception.type': event.attributes?.['exception.type'] };
    }
    super.onEnd(span);
  }
}
