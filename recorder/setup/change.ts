/** One change to the machine, which is listed before it is made. */
export interface Change {
  description: string;
  apply(): void | Promise<void>;
}

export interface Plan {
  changes: Change[];
  /** What the user should know that is no change. */
  notes: string[];
}
