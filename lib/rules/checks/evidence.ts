/** When something happened: by the producer's clock, and at equal times by the log's order. */
export type Moment = [time: number, seq: number];

/** A call's receipt, and when the call started or ended. */
export interface Sighting {
  seq: number;
  at: Moment;
}

/** What a run's calls have shown its checks so far. Every commit carries it, so it is small whatever the run does. */
export interface Evidence {
  /** Calls may be missing from the log here. */
  gap?: number;
  /** So they may here, if the run's calls come from its pane. */
  paneGap?: number;

  /** The last calls, as `recent-calls.ts` writes them. */
  last?: string;
  loop?: { seqs: number[]; call: string };
  /** The first call that could not be compared with its neighbours. */
  uncompared?: number;
  /** Its recovered calls have looked like a loop only by the order in which they arrived. */
  shuffled?: true;

  forbidden?: { seq: number; index: number };
  /** The first call whose arguments could not be searched whole. */
  unsearched?: number;

  /** The latest start of the command that must pass. `passed` is null if its verdict does not show. */
  ran?: Sighting & { passed: boolean | null };
  /** A run of that command with other arguments, or through another program. */
  similar?: number;
  /** The latest start of an edit. */
  edit?: Sighting;
  /** The latest end of a call that could spoil a pass: an edit, what may be one, or a similar run that did not pass. */
  doubt?: Sighting;
  /** The latest end of a call that could have been anything. */
  unread?: Sighting;
}

export const isAfter = ([time, seq]: Moment, [otherTime, otherSeq]: Moment): boolean =>
  time > otherTime || (time === otherTime && seq > otherSeq);
