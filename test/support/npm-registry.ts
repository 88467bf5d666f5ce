// An npm registry on loopback with one package, which answers nothing without its token.
import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { rmSync } from "node:fs";
import { sendJson, serve } from "./http.js";
import { scratchFolder, writeFiles } from "./world.js";

const MANIFEST = { name: "@acme/greeter", version: "1.0.0" };
const TARBALL = "/@acme/greeter/-/greeter-1.0.0.tgz";

export async function startRegistry(token, identity = undefined) {
  const folder = scratchFolder("package");
  writeFiles(folder, {
    "package/package.json": JSON.stringify(MANIFEST),
    "package/index.js": 'module.exports = "hello";',
  });
  const tarball = execFileSync("tar", ["-C", folder, "-cz", "package"]);
  rmSync(folder, { recursive: true });
  const integrity = `sha512-${createHash("sha512").update(tarball).digest("base64")}`;
  /** The requests that had the token. */
  const authorised = [];

  const server = await serve(({ method, url, headers: { authorization } }, response) => {
    if (authorization !== `Bearer ${token}`) return sendJson(response, 401, { error: "No token." });
    authorised.push(`${method} ${url}`);
    if (url === TARBALL) return response.end(tarball);
    if (url === "/echo") return sendJson(response, 200, { authorization }, { "x-seen": authorization });
    if (decodeURIComponent(url) !== `/${MANIFEST.name}`) return sendJson(response, 404, {});
    const versions = { "1.0.0": { ...MANIFEST, dist: { tarball: server.url + TARBALL, integrity } } };
    return sendJson(response, 200, { ...MANIFEST, "dist-tags": { latest: "1.0.0" }, versions });
  }, identity);

  const dependencies = { [MANIFEST.name]: "1.0.0" };
  const packages = {
    "": { dependencies },
    [`node_modules/${MANIFEST.name}`]: { version: "1.0.0", resolved: server.url + TARBALL, integrity },
  };
  return {
    ...server,
    authorised,
    /** A user's .npmrc that has it as the only registry. */
    npmrc: (value = token) => `registry=${server.url}/\n//127.0.0.1:${server.port}/:_authToken=${value}\n`,
    /** The files of a project that depends on the package. */
    project: (scripts) => ({
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ dependencies, scripts }),
      "package-lock.json": JSON.stringify({ lockfileVersion: 3, packages }),
    }),
  };
}
