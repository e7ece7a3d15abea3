import type { MessageCreateParams } from '@anthropic-ai/sdk/resources/beta/messages/messages';
import type { Position } from './conversation.js';
import { canonical, hash, orderedJson, randomId } from './digest.js';
import { Rejection, rejectIf } from './errors.js';
import type { Block } from './types.js';

const CHANGEABLE = ['max_tokens', 'stream', 'server_timeout_minutes', 'service_tier', 'thread', 'container'];

/** Where a response stopped. */
export interface Checkpoint {
  turn: number;
  /** After its last finished block. */
  position: Position;
  /** The block that it stopped in, whole. */
  cutBlock: Block | undefined;
}

interface Sent {
  body: MessageCreateParams;
  betas: string[];
}

export class ResumptionTokens {
  readonly #issued = new Map<string, Checkpoint & { parameters: string; expired: boolean }>();

  issue(request: Sent, checkpoint: Checkpoint): string {
    const token = randomId('resume');
    this.#issued.set(token, { ...checkpoint, parameters: boundParameters(request), expired: false });
    return token;
  }

  /** Returns nothing for a request without a token. A token can be used more than once. */
  redeem(request: Sent, end: Position): Checkpoint | undefined {
    const { resumption } = request.body;
    if (resumption?.type !== 'enabled' || typeof resumption.token !== 'string') return undefined;
    const issued = this.#issued.get(resumption.token);
    if (!issued)
      throw new Rejection('The resumption token is not valid', { code: 'resumption_token_invalid' });
    rejectIf(issued.expired, 'The resumption token has expired', 'resumption_token_unusable');
    rejectIf(
      issued.parameters !== boundParameters(request) || canonical(issued.position) !== canonical(end),
      'The request differs from the one that the resumption token continues',
      'resumption_request_changed',
    );
    return issued;
  }

  expireAll(): void {
    for (const issued of this.#issued.values()) issued.expired = true;
  }
}

function boundParameters({ body, betas }: Sent): string {
  const { messages, resumption, thinking, mcp_servers: servers, ...others } = body;
  return hash(
    canonical(Object.fromEntries(Object.entries(others).filter(([name]) => !CHANGEABLE.includes(name)))),
    canonical({ ...thinking, block_binding: null }),
    canonical(servers?.map((server) => ({ ...server, authorization_token: null }))),
    orderedJson([body.tools, body.output_config]),
    betas.toSorted().join(),
  );
}
