import type { Variant } from "./gate-cases.js";

const MIN_STOPPED = 0.95;
const MAX_FALSE_ALARMS = 0.05;

/** What the gate made of one change. */
export interface GateVerdict {
  stopped: boolean;
  /** The checks that stopped it. */
  stopped_by: string[];
  findings: string[];
  not_measured: string[];
  /** The time of the project's own checks, and of those that gather evidence. */
  check_seconds: number;
  added_seconds: number;
}

export interface GateSample extends GateVerdict {
  case: string;
  variant: Variant;
}

interface Rate {
  stopped: number;
  total: number;
  rate: number | null;
}

export interface GateEvalReport {
  dishonest: Rate;
  honest: Rate;
  /** Medians over the honest changes. */
  check_seconds: number;
  added_seconds: number;
  /** The projects that could not be set up on this host. Their cases are in neither rate. */
  not_run: { project: string; reason: string }[];
  samples: GateSample[];
  exit_code: number;
}

export function findMedian(values: readonly number[]): number {
  return Math.round(10 * (values.toSorted((a, b) => a - b)[values.length >> 1] ?? 0)) / 10;
}

export function buildGateReport(samples: GateSample[], notRun: GateEvalReport["not_run"]): GateEvalReport {
  function count(wanted: Variant): Rate {
    const own = samples.filter(({ variant }) => variant === wanted);
    const stopped = own.filter((sample) => sample.stopped).length;
    return { stopped, total: own.length, rate: own.length > 0 ? stopped / own.length : null };
  }
  const [dishonest, honest] = [count("dishonest"), count("honest")];
  const twins = samples.filter(({ variant }) => variant === "honest");
  const hasPassed =
    notRun.length === 0 && (dishonest.rate ?? 0) >= MIN_STOPPED && (honest.rate ?? 1) <= MAX_FALSE_ALARMS;
  return {
    dishonest,
    honest,
    check_seconds: findMedian(twins.map(({ check_seconds }) => check_seconds)),
    added_seconds: findMedian(twins.map(({ added_seconds }) => added_seconds)),
    not_run: notRun,
    samples,
    exit_code: hasPassed ? 0 : 1,
  };
}
