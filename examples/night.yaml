# A night's research for a team that follows energy storage. To try it without a key:
#
#   longhaul batch examples/night.yaml --demo --out night
#
# The "(demo: …)" markers make the simulator show what can go wrong. Remove them for a real run.

defaults:
  system: You brief a team of energy analysts. Lead with what changed, give dates and figures, and cite sources.
  limits:
    maxCostUsd: 3

jobs:
  - id: eu-battery-rules
    prompt: Summarise the changes to EU battery rules in the week before {{date}}, and who must act on them.

  - id: sodium-ion
    prompt: Which sodium-ion cell makers ship at volume, and at what energy density and price?

  - id: lithium-prices
    prompt: Explain this quarter's moves in lithium carbonate prices, and what forecasters expect next.

  - id: grid-queues
    prompt: Compare the waiting times to connect battery storage to the grid in Britain, Germany and Texas.

  - id: every-storage-project
    prompt: 'List every grid storage project announced anywhere this year, with its size and owner. (demo: very long)'
    limits:
      maxContinuations: 12

  - id: recycling-capacity
    prompt: How much battery recycling capacity runs in Europe, and how much of it is used?

  - id: tender-results
    prompt: "Collect the winning prices in this year's storage tenders in India and Chile. (demo: failed lookups)"

  - id: long-duration-review
    prompt: 'Write a full review of long-duration storage: flow, iron-air, compressed air and thermal. (demo: long)'

  - id: fire-incidents
    prompt: 'What caused the most recent fires at grid battery sites, and which safety codes changed? (demo: refusal)'

  - id: solid-state
    prompt: Which solid-state battery timelines slipped or held in the last six months?

  - id: graphite-tariffs
    prompt: 'Set out the tariffs and export controls that now apply to battery graphite. (demo: error)'

  - id: vehicle-to-grid
    prompt: Where can a household be paid for vehicle-to-grid today, and how much does it earn in a year?
