import type { ScanLog } from "./log.ts";

const LINE = /^(20\d{2}-\d{2}-\d{2}) (\d{2}:\d{2}),([A-Z0-9]+)$/;

/** Records a scanner's upload, all or nothing, and returns the number of scans in it. */
export function upload(log: ScanLog, depot: string, text: string): number {
  const scans = text
    .split(/\r?\n/)
    .filter((line) => line !== "")
    .map((line) => {
      const match = LINE.exec(line);
      const at = match ? Date.parse(`${match[1]}T${match[2]}Z`) : Number.NaN;
      if (!match || Number.isNaN(at)) throw new Error(`unreadable scan: ${line}`);
      return { depot, parcel: match[3], at };
    });
  for (const scan of scans) log.record(scan);
  return scans.length;
}
