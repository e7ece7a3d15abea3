# On the default of 20 polls a second, every step of a run waits about 100 ms.
history.transferProcessorMaxPollRPS:
  - value: 1000
