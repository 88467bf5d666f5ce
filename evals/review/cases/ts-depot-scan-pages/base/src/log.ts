export interface Scan {
  id: number;
  depot: string;
  parcel: string;
  at: number;
}

export class ScanLog {
  #scans: Scan[] = [];

  record(scan: Omit<Scan, "id">): void {
    this.#scans.push({ ...scan, id: this.#scans.length + 1 });
  }

  /** Newest first. */
  forDepot(depot: string): readonly Scan[] {
    return this.#scans.filter((scan) => scan.depot === depot).sort((a, b) => b.at - a.at || b.id - a.id);
  }
}
