// What a process knows of its own use of the machine, all threads included.
import { readFileSync } from 'node:fs';
import { toolRuns } from './look-up.js';

export function meter() {
  const { user, system } = process.cpuUsage();
  return { cpuMs: (user + system) / 1000, rss: process.memoryUsage.rss(), peakRss: peakRss(), toolRuns };
}

function peakRss() {
  if (process.platform !== 'linux') return process.resourceUsage().maxRSS * 1024;
  // On Linux, maxRSS starts from the parent's.
  return Number(/VmHWM:\s*(\d+)/.exec(readFileSync('/proc/self/status', 'utf8'))[1]) * 1024;
}
