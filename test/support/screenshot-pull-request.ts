// The README's picture of a PR with a preview: a scripted story on a real Vite app, as a real Gitea shows it.
import { openPage, startBrowser } from "./browser.js";
import { startGitea } from "./gitea.js";
import { hostToolchains } from "./programs.js";
import { handoff, lgtm, write } from "./script.js";
import { CART, CART_STORY, CART_WALK, VITE_APP } from "./web-apps.js";
import { createWorld, withNpm } from "./world.js";

const MARGIN = 8;

export async function photographPullRequest(path) {
  const gitea = await startGitea();
  const world = await createWorld({ env: gitea.env });
  const browser = await startBrowser(world);
  try {
    withNpm(world);
    Object.assign(world.env, hostToolchains(world));
    const preview = "develop_preview: { command: npx vite, port: 5173, viewports: [1024x500] }\n";
    const repo = world.repo({ ...VITE_APP, ".story-develop.yml": preview });
    await gitea.host(world, repo, { name: "shop", isPrivate: false });
    const done = handoff(
      "## Status: LGTM\n## Summary\nEach tea has a button that adds it to a cart, and the header shows the total.\n",
    );
    const coder = `${write({ ...CART, "/story/walks/AC-1.mjs": CART_WALK })}\n${done}`;
    world.script(({ role }) => (role === "coder" ? coder : lgtm({ evidence: "src/App.jsx", test: "walk" })));
    const { json } = await world.run(world.story(CART_STORY), repo);
    const { page } = await openPage(browser, json.pr_url, { viewport: { width: 1300, height: 1400 } });
    await page.waitForLoadState("networkidle");
    const body = page.locator(".timeline-item.comment.first .content").first();
    const [box, evidence] = [
      await body.boundingBox(),
      await body.locator("table", { hasText: "Criterion" }).first().boundingBox(),
    ];
    const height = evidence.y + evidence.height - box.y + 2 * MARGIN;
    await page.screenshot({
      path,
      clip: { x: box.x - MARGIN, y: box.y - MARGIN, width: box.width + 2 * MARGIN, height },
    });
  } finally {
    await Promise.all([browser.close(), world.close(), gitea.close()]);
  }
}
