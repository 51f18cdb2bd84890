/** The reasons for which a delivery is dropped on purpose, each as the command and the console explain it. */
export const DROPPED: Record<string, string | undefined> = {
  cleared: "it cleared within the delay",
  merged: "the message about the run's end told of it",
};

export const isDropped = (reason: string | null | undefined): boolean => Boolean(reason && DROPPED[reason]);
