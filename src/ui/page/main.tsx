import { type JSX, render } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { toOneLine } from "../../lib/text.js";
import { Epic } from "./epic.js";
import { Inbox } from "./inbox.js";
import { Lessons } from "./lessons.js";
import { Run } from "./run.js";
import { Spend } from "./spend.js";
import { Stats } from "./stats.js";

const TOAST_MS = 6000;

const REPORTS = [
  { hash: "#lessons", label: "Lessons", View: Lessons },
  { hash: "#stats", label: "Stats", View: Stats },
  { hash: "#spend", label: "Spend", View: Spend },
];

function App(): JSX.Element {
  const [hash, setHash] = useState(location.hash);
  const [toast, setToast] = useState("");
  const main = useRef<HTMLElement>(null);
  const [, path, tab = ""] = /^#(runs\/[\w%.:-]+\/[\w-]+)(?:\/(\w+))?$/.exec(hash) ?? [];
  const epicId = /^#epics\/([\w-]+)$/.exec(hash)?.[1];
  const report = REPORTS.find((each) => each.hash === hash);
  useEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  useEffect(() => {
    // The link that had the focus has left the page, so the focus moves to the new content.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [path, epicId, report]);
  useEffect(() => {
    const timer = setTimeout(() => setToast(""), TOAST_MS);
    return () => clearTimeout(timer);
  }, [toast]);
  return (
    <>
      <header class="top">
        <a href="#inbox">{path || epicId || report ? "← Inbox" : "story-develop"}</a>
        <nav aria-label="Reports">
          {REPORTS.map(({ hash, label }) => (
            <a key={hash} href={hash}>
              {label}
            </a>
          ))}
        </nav>
      </header>
      <main ref={main} tabIndex={-1}>
        {path ? (
          <Run key={path} path={path} tab={tab} showToast={setToast} />
        ) : epicId ? (
          <Epic key={epicId} id={epicId} />
        ) : report ? (
          <report.View showToast={setToast} />
        ) : (
          <Inbox showToast={setToast} />
        )}
      </main>
      <output class="toast">{toOneLine(toast)}</output>
    </>
  );
}

render(<App />, document.body);
