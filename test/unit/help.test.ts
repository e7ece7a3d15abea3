import { expect, it } from 'vitest';
import { program } from '../../src/cli/program.js';

const commandsUnder = (parent) => parent.commands.flatMap((command) => [command, ...commandsUnder(command)]);
const commands = commandsUnder(program);

function helpOf(command) {
  let text = '';
  command.configureOutput({ writeOut: (part) => (text += part), getOutHelpWidth: () => 110 }).outputHelp();
  return text;
}

it.for(commands.map((command) => [command.name(), command]))(
  'the help of %s has each option once, and an example that the command takes',
  async ([, command]) => {
    const help = helpOf(command);
    for (const { flags } of command.options.filter(({ hidden }) => !hidden))
      expect(help.split(`\n  ${flags} `), flags).toHaveLength(2);

    const examples = help.match(/(?<=^ {2}longhaul ).*/gm) ?? [];
    expect(examples).not.toEqual([]);
    for (const example of examples) {
      let hasRun = false;
      for (const each of commands) each.action(() => void (hasRun = true));
      const words = example.replace(/ < .*/, '').match(/"[^"]*"|\S+/g);
      await program.parseAsync(
        words.map((word) => word.replaceAll('"', '')),
        { from: 'user' },
      );
      expect(hasRun, example).toBe(true);
    }
  },
);

it('every command is under a purpose, and the common options of batch come first', () => {
  const help = helpOf(program);
  expect(help).not.toContain('\nCommands:');
  expect(help).toMatch(/\nResearch:\n {2}batch <file> /);
  const batch = helpOf(commands.find((command) => command.name() === 'batch'));
  expect(batch).not.toContain('\nOptions:');
  expect(batch.match(/(?<=^ {2})--[a-z-]+/gm).slice(0, 4)).toEqual([
    '--column',
    '--template',
    '--key',
    '--check',
  ]);
});

it.for(['resume', 'check', 'repair'])('%s offers no default for a limit that it keeps', (name) => {
  const help = helpOf(commands.find((command) => command.name() === name));
  expect(help).toMatch(/--max-cost .*\(default: as it was\)/);
  expect(help).not.toMatch(/\(default: \d/);
});
