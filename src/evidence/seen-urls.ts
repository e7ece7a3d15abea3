/**
 * The addresses that research has come across. The API fetches any URL in a user's message, so one that a model made
 * up, or that a page talked it into, must not be passed on in a question.
 */
import { isResult } from '../core/conversation/blocks.js';
import { questionOf, systemTextOf } from '../core/job/question.js';
import type { RunState } from '../core/log/run-state.js';

const REST = /[^\s<>"`\\。，、（）「」]*/.source;
/** Matches an address that has a scheme, "www" or a path. It does not match "Node.js/Deno". */
const URL_IN_TEXT = new RegExp(
  String.raw`(?:\b[Hh][Tt][Tt][Pp][Ss]?://|\bwww\.|(?<![\w.@-])(?:[\w-]{1,63}\.){1,8}(?!js/)[a-z]{2,24}[/?](?=\w))${REST}`,
  'g',
);

export class SeenUrls {
  /** As they were seen, by their plain form. */
  readonly #urls = new Map<string, string>();

  /**
   * Collects the addresses in the job's prompt and system prompt, and in all that the tools of its `branches`
   * returned.
   */
  constructor({ job }: RunState, branches: RunState[]) {
    this.#addFrom([questionOf(job), systemTextOf(job)]);
    for (const { conversation } of branches) {
      this.#addFrom([...conversation.transcript.sources.keys()]);
      for (const { message, calls } of conversation.carried)
        this.#addFrom([message.content.filter(isResult), calls.map(({ output }) => output?.content)]);
    }
  }

  /** The address as it was seen, if it was. Its scheme, "www" and a closing slash may differ. */
  find(url: string): string | undefined {
    return this.#urls.get(plainForm(url));
  }

  withoutUnseen(text: string): string {
    const kept = text.replace(URL_IN_TEXT, (match) => {
      const url = withoutPunctuation(match);
      return this.find(url) ? match : match.slice(url.length);
    });
    return kept === text ? text : kept.replace(/\(\s*\)|<>/g, '').replace(/ +(?=[ .,;:?!]|$)/g, '');
  }

  #addFrom(value: unknown): void {
    if (typeof value === 'string') {
      for (const [match] of value.matchAll(URL_IN_TEXT)) this.#add(withoutPunctuation(match));
    } else if (typeof value === 'object' && value !== null) {
      for (const [key, inner] of Object.entries(value)) if (key !== 'encrypted_content') this.#addFrom(inner);
    }
  }

  #add(url: string): void {
    if (!this.find(url)) this.#urls.set(plainForm(url), url);
  }
}

/** Removes the punctuation of the sentence or link around an address. */
function withoutPunctuation(match: string): string {
  const url = /^(?:[^()\]]|\([^()]*\))*/.exec(match)?.[0] ?? match;
  return url.replace(/[.,;:!?'*]{1,9}$/, '');
}

function plainForm(url: string): string {
  return url
    .trim()
    .replace(/^(?:https?:\/\/)?(?:www\.)?([^/?#]*)/i, (_, host: string) => host.toLowerCase())
    .replace(/\/$/, '');
}
