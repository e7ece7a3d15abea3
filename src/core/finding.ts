/** One line of `doctor`. Only `fail` means that work cannot be done. */
export interface Finding {
  check: string;
  status: 'ok' | 'warn' | 'fail';
  /** What was found, and what to do about it. */
  message: string;
}
