import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { oneLine } from "../../lib/text.js";
import { Inbox } from "./inbox.js";
import { Run } from "./run.js";
import { Spend } from "./spend.js";

const SAID_MS = 6000;

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  const [said, setSaid] = useState("");
  const main = useRef<HTMLElement>(null);
  const [, path, tab = ""] = /^#(runs\/[\w%.:-]+\/[\w-]+)(?:\/(\w+))?$/.exec(hash) ?? [];
  const isSpend = hash === "#spend";
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  useEffect(() => {
    // The link that had the focus is gone.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path, isSpend]);
  useEffect(() => {
    const timer = setTimeout(() => setSaid(""), SAID_MS);
    return () => clearTimeout(timer);
  }, [said]);
  return (
    <>
      <header class="top">
        <a href="#inbox">{path || isSpend ? "← Inbox" : "story-develop"}</a>
        <a href="#spend">Spend</a>
      </header>
      <main ref={main} tabIndex={-1}>
        {path ? <Run key={path} path={path} tab={tab} say={setSaid} /> : isSpend ? <Spend /> : <Inbox say={setSaid} />}
      </main>
      <output class="said">{oneLine(said)}</output>
    </>
  );
}

render(<App />, document.body);
