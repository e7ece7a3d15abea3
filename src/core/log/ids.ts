/** The ids that Longhaul gives to the runs that it starts for a batch or for another run. */

/** The batch's id, the job's position from 1, and perhaps its key. */
export const JOB_ID = /^(.+)\.(\d+)(?:-[\w-]+)?$/;

/** The parent's id, a name, a number and the start of the side run's fingerprint. */
export const SIDE_RUN_ID = /^(.+)\.[\w-]+-\d+-[0-9a-f]{4}$/;
