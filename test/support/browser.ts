// Real Chromium, on a world's `story-develop ui`.
import { once } from "node:events";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { findProgram, prefixOf } from "./programs.js";
import { writeFiles } from "./world.js";

export async function startUi(world) {
  const child = world.cli(["ui"]);
  const [line] = await Promise.race([
    once(child.stdout, "data"),
    child.then(({ stderr }) => Promise.reject(new Error(stderr))),
  ]);
  return {
    url: String(line).trim(),
    async close() {
      child.kill();
      return (await child).exitCode;
    },
  };
}

export function startBrowser(world) {
  const prefix = prefixOf("chromium");
  const unpacked = join(prefix, "usr/lib/chromium/chromium");
  const env = { HOME: world.home, PATH: "/usr/bin:/bin" };
  if (!existsSync(unpacked)) return chromium.launch({ executablePath: findProgram("chromium"), env });
  const fonts = `<dir>${prefix}/usr/share/fonts</dir><dir>/usr/share/fonts</dir><cachedir>${world.root}/fonts</cachedir>`;
  const alias = (family, font) => `<alias><family>${family}</family><prefer><family>${font}</family></prefer></alias>`;
  writeFiles(world.root, {
    "fonts.conf": `<fontconfig>${fonts}${alias("sans", "DejaVu Sans")}${alias("system-ui", "DejaVu Sans")}</fontconfig>`,
  });
  const libraries = ["x86_64", "aarch64"].flatMap((arch) =>
    ["usr/lib", "lib"].map((lib) => join(prefix, lib, `${arch}-linux-gnu`)),
  );
  return chromium.launch({
    executablePath: unpacked,
    env: {
      ...env,
      FONTCONFIG_FILE: join(world.root, "fonts.conf"),
      LD_LIBRARY_PATH: libraries
        .flatMap((folder) => [folder, join(folder, "pulseaudio"), join(folder, "nss")])
        .join(":"),
    },
  });
}

/** `problems` has the page's errors, and each request that it makes to another site. */
export async function openPage(browser, url, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1100, height: 800 }, ...options });
  page.setDefaultTimeout(Number(process.env.TEST_PATIENCE_MS ?? 200_000));
  const problems = [];
  page.on("pageerror", (error) => problems.push(error.message));
  page.on("console", (message) => /Content Security/i.test(message.text()) && problems.push(message.text()));
  page.on("request", (request) => request.url().startsWith(new URL(url).origin) || problems.push(request.url()));
  await page.goto(url);
  return { page, problems };
}
