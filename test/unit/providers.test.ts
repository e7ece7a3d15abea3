import { resolve } from 'node:path';
import ts from 'typescript';
import { describe, expect, it } from 'vitest';
import { reasonToGiveUp } from '../../src/claude/recovery.js';
import { pricesWith } from '../../src/jobs/prices.js';
import { LIST_PRICES, priceOf } from '../../src/core/prices.js';
import { providerProblem } from '../../src/core/job/provider-needs.js';
import { plainModelId, PROVIDERS } from '../../src/core/conversation/providers.js';
import { traitsOf } from '../../src/jobs/models.js';
import { fold, recordsOf } from '../fixtures/logs.js';

describe("a cloud's model id", () => {
  it.each([
    ['anthropic.claude-opus-5', 'claude-opus-5'],
    ['eu.anthropic.claude-haiku-4-5-20251001-v1:0', 'claude-haiku-4-5-20251001'],
    ['arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-sonnet-5-6', 'claude-sonnet-5-6'],
    ['claude-haiku-4-5@20251001', 'claude-haiku-4-5-20251001'],
  ])('%s has the traits and the price of %s', (id, plain) => {
    expect([plainModelId(id), traitsOf(id), priceOf(id, LIST_PRICES)]).toEqual([
      plain,
      traitsOf(plain),
      LIST_PRICES[plain],
    ]);
  });

  it('is priced for every listed model on every provider', () => {
    for (const { modelId = (id) => id } of Object.values(PROVIDERS))
      for (const [model, price] of Object.entries(LIST_PRICES))
        expect(priceOf(modelId(model), LIST_PRICES)).toEqual(price);
  });

  it("goes by the user's own price first, which no regional factor changes", () => {
    const own = { input: 7, output: 7, cacheRead: 7 };
    const prices = pricesWith({ 'anthropic.claude-opus-5': own }, 1.1);
    expect([priceOf('anthropic.claude-opus-5', prices), priceOf('my-deployment', prices)]).toEqual([
      own,
      undefined,
    ]);
  });
});

it('names all that a provider lacks at once', () => {
  const demands = {
    request: { mcp_servers: [{}] },
    research: 'deep',
    economy: true,
    tasks: [{ task: 'cells' }],
  };
  expect(providerProblem(PROVIDERS.bedrock, demands)).toMatch(
    /MCP connector.*Message Batches \(run without --economy\)\.$/,
  );
  expect(providerProblem(PROVIDERS.aws, demands)).toBeUndefined();
});

it("types every cloud's client as the library's option", () => {
  const path = resolve('clients.ts');
  const source = `
    import type { Anthropic } from '@anthropic-ai/sdk';
    import type { AnthropicAws } from '@anthropic-ai/aws-sdk';
    import type { AnthropicBedrock, AnthropicBedrockMantle } from '@anthropic-ai/bedrock-sdk';
    import type { AnthropicFoundry } from '@anthropic-ai/foundry-sdk';
    import type { AnthropicVertex } from '@anthropic-ai/vertex-sdk';
    import type { ActivityOptions } from './src/activities/create-activities.js';
    declare const client: Anthropic | AnthropicAws | AnthropicBedrock | AnthropicBedrockMantle | AnthropicFoundry | AnthropicVertex;
    export const good: ActivityOptions = { anthropic: client };
    export const bad: ActivityOptions = { anthropic: 'a key' };`;
  const options = { strict: true, module: ts.ModuleKind.NodeNext, skipLibCheck: true, types: ['node'] };
  const host = ts.createCompilerHost(options);
  host.readFile = (name) => (name === path ? source : ts.sys.readFile(name));
  const program = ts.createProgram([path], options, host);
  const errors = program.getSemanticDiagnostics(program.getSourceFile(path));
  expect(errors.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '))).toEqual([
    expect.stringContaining("'string' is not assignable"),
  ]);
});

it('a cloud that cannot be reached is not blamed on a variable that it does not read', () => {
  const refused = recordsOf(Array(4).fill({ outcome: 'rejected' }));
  const run = fold(refused.map((record) => ({ ...record, errorClass: 'connection' })));
  const adviceOf = (provider) => reasonToGiveUp(run, { hasReached: false, provider }).error;
  expect(adviceOf(PROVIDERS.anthropic)).toContain('ANTHROPIC_BASE_URL');
  expect(adviceOf(PROVIDERS.vertex)).toContain('the address of Vertex AI');
});
