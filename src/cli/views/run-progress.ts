import { WAIT_REASONS } from '../../client/progress.js';
import { dollars, duration, excerpt, isBlank } from '../../core/text.js';
import type { Progress } from '../../index.js';
import { inWords } from '../../render/words.js';
import { say } from '../terminal.js';
import { isTerminal } from './live.js';

type SideRunEvent = Extract<Progress, { type: 'side_run' }>;

/** A run's progress, on standard error. */
export class RunView {
  readonly #startedAt = Date.now();
  #segments = 0;
  #costUsd = 0;
  readonly #sideRuns = new Map<string, SideRunEvent>();
  /** Streamed text that has not been written as a line. */
  #text = '';

  async watch(events: AsyncIterable<Progress>): Promise<void> {
    for await (const event of events) {
      if (event.type === 'text') this.#stream(event.text);
      else this.#note(event);
    }
  }

  lines(): string[] {
    if (this.#sideRuns.size > 0) return this.#sideRunLines();
    const status = `segment ${this.#segments + 1} · ${dollars(this.#costUsd)} · ${this.#elapsed()}`;
    const tail = this.#text
      .replace(/\s+/g, ' ')
      .slice(-2 * (process.stderr.columns - 4))
      .trim();
    return tail ? [`  ${tail.toWellFormed()}`, status] : [status];
  }

  /** The plan as a tree, and whatever else is running. */
  #sideRunLines(): string[] {
    const all = [...this.#sideRuns.values()];
    const branches = all.filter(({ isBranch }) => isBranch);
    const doing = new Set(
      all.flatMap(({ isBranch, status, label }) => (!isBranch && status === 'running' ? label : [])),
    );
    const spent = dollars(all.reduce((sum, { costUsd }) => sum + costUsd, this.#costUsd));
    return [
      ...branches.map(
        (branch, index) =>
          `  ${index === branches.length - 1 ? '└─' : '├─'} ${describe(branch, process.stderr.columns - 30)}`,
      ),
      [...doing, spent, this.#elapsed()].join(' · '),
    ];
  }

  /** A terminal shows only the end of the text, since the answer is printed whole. A log gets every line. */
  #stream(text: string): void {
    this.#text = isTerminal ? (this.#text + text).slice(-1000) : this.#text + text;
    if (!isTerminal) this.#flush(this.#text.lastIndexOf('\n') + 1);
  }

  #flush(length: number): void {
    const lines = this.#text.slice(0, length).split('\n');
    this.#text = this.#text.slice(length);
    if (!isTerminal) for (const line of lines) if (!isBlank(line)) say(`  | ${excerpt(line, 400)}`);
  }

  #note(event: Exclude<Progress, { type: 'text' }>): void {
    this.#flush(this.#text.length);
    switch (event.type) {
      case 'query':
        return say(`  ${event.query}`);
      case 'tool':
        return say(`  tool: ${excerpt(event.name, 64)}${event.isError ? ' (error)' : ''}`);
      case 'retry':
        return say(`  attempt failed: ${event.error}`);
      case 'waiting':
        return say(`  waiting for the Message Batch ${event.messageBatchId}`);
      case 'queued':
        return say(`  ${WAIT_REASONS[event.reason]}`);
      case 'side_run':
        this.#sideRuns.set(event.id, event);
        if (!isTerminal && (event.isBranch || event.status !== 'running'))
          say(`  ${event.isBranch ? '├─ ' : ''}${describe(event, 200)}`);
        return;
      case 'segment':
        this.#segments = event.segment;
        this.#costUsd = event.costUsd;
        return say(
          `segment ${event.segment}: ${event.stopReason} · ${dollars(event.costUsd)} so far · ${this.#elapsed()}`,
        );
    }
  }

  #elapsed(): string {
    return duration(Date.now() - this.#startedAt);
  }
}

function describe({ label, status, costUsd }: SideRunEvent, width: number): string {
  const cost = status === 'running' || status === 'not_started' ? '' : ` · ${dollars(costUsd)}`;
  return `${excerpt(label, Math.max(20, width))}: ${inWords(status)}${cost}`;
}
