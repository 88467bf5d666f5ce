import type { Fetch } from "../host/company-fetch.js";
import { digest } from "../lib/digest.js";
import type { Environment } from "../lib/environment.js";
import type { ForgeHttp } from "./http.js";

/** A list that has grown by a page shows it only in these. */
const PAGING_HEADERS = ["link", "x-total-count", "x-total"];

/** Remembers the requests that were made through it, and can tell whether the forge would still answer the same. */
export class RecordedRequests implements Pick<ForgeHttp, "for"> {
  /** False once a request has failed, or was one that may change something. */
  canRepeat = true;
  private readonly answers = new Map<string, { send(): Promise<Response>; fingerprint: string }>();

  constructor(private readonly http: ForgeHttp) {}

  for(env: Environment, token: string): Fetch {
    const fetch = this.http.for(env, token);
    return async (url, init) => {
      const send = () => fetch(url, init);
      try {
        const response = await send();
        if ((init?.method ?? "GET") !== "GET") this.canRepeat = false;
        else if (!this.answers.has(url))
          this.answers.set(url, { send, fingerprint: await takeFingerprint(response.clone()) });
        return response;
      } catch (error) {
        this.canRepeat = false;
        throw error;
      }
    };
  }

  async hasAnyAnswerChanged(): Promise<boolean> {
    for (const { send, fingerprint } of this.answers.values())
      if ((await takeFingerprint(await send())) !== fingerprint) return true;
    return false;
  }
}

async function takeFingerprint(response: Response): Promise<string> {
  return digest([response.status, PAGING_HEADERS.map((name) => response.headers.get(name)), await response.text()]);
}
