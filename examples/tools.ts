// A tools module:
//   npx --no longhaul run "What does a 60 kWh pack cost in euros?" --tools examples/tools.ts
import { appendFile } from 'node:fs/promises';
import { betaZodTool } from '@anthropic-ai/sdk/helpers/beta/zod';
import { callContext, durable } from 'longhaul';
import { z } from 'zod';

const multiply = betaZodTool({
  name: 'multiply',
  description: 'Multiplies numbers.',
  inputSchema: z.object({ factors: z.array(z.number()) }),
  run: ({ factors }) => String(factors.reduce((product, factor) => product * factor, 1)),
});

const fileFinding = betaZodTool({
  name: 'file_finding',
  description: "Adds a finding to the team's list.",
  inputSchema: z.object({ finding: z.string() }),
  run: async ({ finding }, context) => {
    const { idempotencyKey } = callContext(context);
    await appendFile('findings.jsonl', `${JSON.stringify({ id: idempotencyKey, finding })}\n`);
    return 'Filed.';
  },
});

export default [
  // It has no effects, so an interrupted call can simply run again.
  durable(multiply, { idempotent: true, timeout: '5s' }),
  // The run stops here until `longhaul approve` or `longhaul deny`.
  durable(fileFinding, { approval: true }),
];
