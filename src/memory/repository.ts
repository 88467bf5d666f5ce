import { resolve } from "node:path";
import { canonicaliseHost, parseRemoteUrl } from "../forges/detect.js";
import type { Checkout } from "../git/checkout.js";

/**
 * The name that every clone of a repository has, on any host: its origin's address, without the protocol or a login.
 * A repository with no origin is named by its folder.
 */
export async function nameRepository(checkout: Checkout): Promise<string> {
  const origin = await checkout.git.ask(["remote", "get-url", "origin"]);
  const url = origin === undefined ? undefined : parseRemoteUrl(origin);
  const tidy = (path: string) => path.replace(/\/*(?:\.git)?\/*$/, "");
  if (!url) return tidy(origin ? resolve(checkout.path, origin.replace(/^file:\/\//, "")) : await checkout.commonDir());
  // GitHub offers SSH on the HTTPS port under another name.
  if (url.hostname === "ssh.github.com") Object.assign(url, { hostname: "github.com", port: "" });
  const port = url.port && url.port !== "22" ? `:${url.port}` : "";
  return `${canonicaliseHost(url.hostname)}${port}${tidy(url.pathname.replace(/^\/+/, "/")).toLowerCase()}`;
}
