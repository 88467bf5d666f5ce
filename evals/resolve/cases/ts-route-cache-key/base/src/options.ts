export interface Options {
  /** The most stops after the first station. */
  maxStops?: number;
}
