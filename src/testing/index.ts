export { blocks } from './blocks.js';
export { startSimulator } from './server.js';
export type {
  Bill,
  Block,
  ErrorStep,
  RateLimit,
  RateLimits,
  RawStep,
  Reply,
  Script,
  SimulatedRequest,
  Simulator,
  SimulatorOptions,
  Step,
} from './types.js';
