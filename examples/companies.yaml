# What to ask about each row of companies.csv:
#   longhaul batch examples/companies.csv --file examples/companies.yaml --key company --check --out night --demo
prompt: How is {{company}} ({{country}}) placed for the EU's new battery rules, as of {{date}}?
columns:
  obstacle: The main obstacle that it names
  adoption: { type: number, description: 'The share of its products that comply, in percent' }
  applies from: { type: date, description: The day from which the rules apply to it }
