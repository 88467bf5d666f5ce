import { canonical, isAllowed } from "./names.ts";
import type { Shelf } from "./shelf.ts";

export interface Session {
  team: string;
}

export interface Reply {
  status: number;
  body: unknown;
}

function fail(status: number, error: string): Reply {
  return { status, body: { error } };
}

export async function download(shelf: Shelf, session: Session | undefined, input: unknown): Promise<Reply> {
  if (!session) return fail(401, "sign in first");
  if (typeof input !== "string") return fail(400, "invalid name");
  const name = canonical(input);
  if (!isAllowed(name)) return fail(400, "invalid name");
  const text = await shelf.read(session.team, name);
  return text === undefined ? fail(404, "no such document") : { status: 200, body: { name, text } };
}
