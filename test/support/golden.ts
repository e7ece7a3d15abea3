/** The tools that the golden runs were frozen with. */
export const GOLDEN_TOOLS = [
  { name: 'echo', input_schema: { type: 'object' }, run: () => 'echoed' },
  { name: 'send', input_schema: { type: 'object' }, run: () => 'sent', durability: { approval: true } },
];
