import { expect, it } from 'vitest';
import { terminal } from './support/cli.js';

const demo = async (cli, ...args) => (await cli([...args, '--json'], { ANTHROPIC_API_KEY: '' })).json();
const verdictsOf = ({ claims }) => claims.map(({ verdict }) => verdict);

it('the demo shows one contradiction among supported claims, and answers a follow-up', async () => {
  const { cli, api } = await terminal();
  const checked = await demo(cli, 'run', '--demo', '--check');
  expect(verdictsOf(checked)).toEqual(['supported', 'supported', 'contradicted', 'supported', 'supported']);
  expect([await demo(cli, 'ask', checked.id, 'Since when?'), api.calls]).toMatchObject([
    { status: 'completed', parent: checked.id },
    [],
  ]);
});

it('the demo plays a deep run, from the review of its plan to its checked report', async () => {
  const { cli } = await terminal();
  const { id, pending } = await demo(cli, 'run', '--demo', '--review-plan', '--check');
  expect(pending[0].input.questions).toHaveLength(3);
  const result = await demo(cli, 'approve', id);
  expect([result.status, result.branches.length, new Set(verdictsOf(result)).size]).toEqual([
    'completed',
    4,
    2,
  ]);
});
