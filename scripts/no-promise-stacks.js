// Runs in the prebuilt bundle's sandbox. Temporal captures a stack for every promise there, to answer the Call Stack
// tab, and that is two fifths of a workflow's CPU. A worker with its own `workflowsPath` keeps its stacks.
Error.stackTraceLimit = 0;
