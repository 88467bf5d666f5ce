import { useEffect, useState } from "preact/hooks";

/** What has been typed for a story and not sent. It outlasts the box, the run and a reload of the tab. */
export interface Draft {
  text: string;
  title: string;
  /** The page of the run that it was typed for. */
  path: string;
  /** Why it was refused, when it was last sent. */
  refusal?: string | undefined;
}

const KEY = "drafts";
const listeners = new Set<() => void>();
let drafts: Readonly<Record<string, Draft>> = JSON.parse(sessionStorage.getItem(KEY) ?? "{}");

/** Undefined discards it. */
export function saveDraft(taskId: string, draft: Draft | undefined): void {
  const { [taskId]: _, ...others } = drafts;
  drafts = draft?.text ? { ...others, [taskId]: draft } : others;
  for (const listener of listeners) listener();
  sessionStorage.setItem(KEY, JSON.stringify(drafts));
}

/** By task id. */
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

/** A field's text, which is still there when the field is shown again. */
export function useKeptText(key: string, suggestion: string): [string, (text: string) => void] {
  const [text, setText] = useState(sessionStorage.getItem(key) ?? suggestion);
  function keep(typed: string): void {
    setText(typed);
    sessionStorage.setItem(key, typed);
  }
  return [text, keep];
}
