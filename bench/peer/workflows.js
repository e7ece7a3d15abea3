import { anthropic } from '@ai-sdk/anthropic';
import { TemporalProvider } from '@temporalio/vercel-ai-sdk/workflow';
import { proxyActivities } from '@temporalio/workflow';
import { generateText, stepCountIs, tool } from 'ai';
import { z } from 'zod';
import { LOOK_UP } from '../workers/look-up.js';

const { lookUp } = proxyActivities({ startToCloseTimeout: '1 minute' });

export async function agent({ prompt, maxSegments, callTimeout }) {
  const provider = new TemporalProvider(
    callTimeout && { languageModel: { startToCloseTimeout: callTimeout } },
  );
  const { text, finishReason, rawFinishReason, totalUsage } = await generateText({
    model: provider.languageModel('claude-sonnet-5-6'),
    prompt,
    maxOutputTokens: 32_000,
    stopWhen: stepCountIs(maxSegments),
    tools: {
      web_search: anthropic.tools.webSearch_20260318(),
      [LOOK_UP.name]: tool({
        description: LOOK_UP.description,
        inputSchema: z.object({ topic: z.string() }),
        execute: (input) => lookUp(input),
      }),
    },
  });
  return {
    ending: `returned, ${finishReason} (raw: ${rawFinishReason})`,
    claimsSuccess: finishReason === 'stop',
    text,
    tokens: totalUsage.totalTokens,
  };
}
