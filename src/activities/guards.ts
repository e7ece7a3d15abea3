export { assertInStore, assertOpen, superseded, wrongStore } from '../lifecycle/guards.js';
