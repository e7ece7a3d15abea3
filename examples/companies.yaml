# What to ask about each row of companies.csv. Those companies are invented, so put in your own for a real run.
#   longhaul batch examples/companies.csv --file examples/companies.yaml --key company --check --out night --demo
prompt: Profile {{company}} ({{country}}), a maker of sodium-ion cells, as of {{date}}.
columns:
  capacity: { type: number, description: Yearly capacity in MWh }
  staff: { type: number, description: People employed }
  stage: { type: [lab, pilot, volume] }
  first shipment: { type: date, description: The day it first shipped cells }
  city: Where it is based
