import { useEffect, useState } from "preact/hooks";

/** Text that was typed for a story and not sent. It is kept in session storage, so it survives a reload. */
export interface Draft {
  text: string;
  title: string;
  /** The page of the run that it was typed for. */
  path: string;
  /** The error from the last attempt to send it. */
  refusal?: string | undefined;
}

const KEY = "drafts";
const listeners = new Set<() => void>();
let drafts: Readonly<Record<string, Draft>> = JSON.parse(sessionStorage.getItem(KEY) ?? "{}");

/** Passing undefined discards the draft. */
export function saveDraft(taskId: string, draft: Draft | undefined): void {
  const { [taskId]: _, ...others } = drafts;
  drafts = draft?.text ? { ...others, [taskId]: draft } : others;
  for (const listener of listeners) listener();
  sessionStorage.setItem(KEY, JSON.stringify(drafts));
}

/** Returns the drafts by task id, and renders again when they change. */
export function useDrafts(): typeof drafts {
  const [, setShown] = useState(drafts);
  useEffect(() => {
    const listener = () => setShown(drafts);
    listeners.add(listener);
    listener();
    return () => void listeners.delete(listener);
  }, []);
  return drafts;
}

/** Like `useState`, but the text is kept in session storage. */
export function useStoredText(key: string, suggestion: string): [string, (text: string) => void] {
  const [text, setText] = useState(sessionStorage.getItem(key) ?? suggestion);
  function keep(typed: string): void {
    setText(typed);
    sessionStorage.setItem(key, typed);
  }
  return [text, keep];
}
