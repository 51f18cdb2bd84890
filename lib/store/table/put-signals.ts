import { EventEmitter } from "node:events";

export interface PutWatch {
  /** True as soon as there has been a put since the last call. False after `ms`, or on abort. */
  next(ms: number): Promise<boolean>;
  close(): void;
}

/** Tells readers of the puts that this process makes. It is a hint only: other processes write too. */
export class PutSignals {
  private readonly partitions = new EventEmitter().setMaxListeners(0);

  announce(pk: string): void {
    this.partitions.emit(pk);
  }

  /** Start it before the first read, so that a put during that read is not missed. */
  watch(pk: string, signal: AbortSignal): PutWatch {
    let wasPut = false;
    let wake = (): void => {};
    const onAbort = (): void => wake();
    const onPut = (): void => {
      wasPut = true;
      wake();
    };
    this.partitions.on(pk, onPut);
    signal.addEventListener("abort", onAbort);
    return {
      async next(ms) {
        if (!wasPut && !signal.aborted) {
          let timer: NodeJS.Timeout | undefined;
          await new Promise<void>((resolve) => {
            wake = resolve;
            timer = setTimeout(resolve, ms);
          });
          clearTimeout(timer);
        }
        const result = wasPut;
        wasPut = false;
        return result;
      },
      close: () => {
        this.partitions.off(pk, onPut);
        signal.removeEventListener("abort", onAbort);
      },
    };
  }
}
