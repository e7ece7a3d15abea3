/** Keeps a worker's secrets out of what servers say, before any of it is stored or shown. */
import type { BetaContentBlock } from '@anthropic-ai/sdk/resources/beta';
import type { FrozenJob } from '../core/job/job.js';
import { redact, redactBlocks, SECRET_REFERENCE, type SecretValues } from '../core/secrets.js';
import type { Dependencies } from './dependencies.js';

export function secretsOf({ claude, secrets }: Dependencies): SecretValues {
  return [...claude.credentials, ...Object.values(secrets)];
}

export function redacted(deps: Dependencies, text: string): string {
  return redact(text, secretsOf(deps));
}

/** A server behind the MCP connector is sent its token, and can quote it back in a result. */
export function withoutConnectorTokens(
  { secrets }: Dependencies,
  { params }: FrozenJob,
  content: BetaContentBlock[],
): BetaContentBlock[] {
  const tokens = (params.mcp_servers ?? []).flatMap(({ authorization_token: reference }) => {
    const name = SECRET_REFERENCE.exec(reference ?? '')?.[1];
    return name === undefined ? [] : [secrets[name]];
  });
  return tokens.length > 0 ? redactBlocks(content, tokens) : content;
}
