import type { Scan, ScanLog } from "./log.ts";

export interface Reply {
  status: number;
  body: {
    error?: string;
    scans?: { parcel: string; at: string }[];
  };
}

function bad(error: string): Reply {
  return { status: 400, body: { error } };
}

function present(scan: Scan) {
  return { parcel: scan.parcel, at: new Date(scan.at).toISOString() };
}

export function history(log: ScanLog, query: Record<string, string | undefined>): Reply {
  if (!query.depot) return bad("depot is required");
  return { status: 200, body: { scans: log.forDepot(query.depot).map(present) } };
}
