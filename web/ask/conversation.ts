// The panel's state: the server's conversation, and the question being typed.
import { useEffect, useState } from "preact/hooks";
import type { Availability, Exchange, Update } from "./api";

type Conversation = { exchanges: Exchange[]; status: Availability; canInterrupt: boolean; isConnected: boolean };

export function useConversation() {
  const [conversation, setConversation] = useState<Conversation>({
    exchanges: [],
    status: "ready",
    canInterrupt: false,
    isConnected: false,
  });
  // A browser allows six connections to a server, which a few tabs in the background would use up.
  const isVisible = useVisible();
  useEffect(() => {
    if (!isVisible) return;
    const events = new EventSource("api/ask/events");
    events.onmessage = (message) => {
      const { status, canInterrupt, ids, changed }: Update = JSON.parse(message.data);
      setConversation((before) => {
        const known = new Map([...before.exchanges, ...changed].map((exchange) => [exchange.id, exchange]));
        return { exchanges: ids.flatMap((id) => known.get(id) ?? []), status, canInterrupt, isConnected: true };
      });
    };
    events.onerror = () => setConversation((before) => ({ ...before, isConnected: false }));
    return () => events.close();
  }, [isVisible]);
  return conversation;
}

function useVisible() {
  const [isVisible, setVisible] = useState(!document.hidden);
  useEffect(() => {
    const note = () => setVisible(!document.hidden);
    document.addEventListener("visibilitychange", note);
    return () => document.removeEventListener("visibilitychange", note);
  }, []);
  return isVisible;
}

/** Kept in the tab's storage, so that a reload does not lose it. */
export function useUnsentText() {
  const key = `ask ${location.pathname}`;
  const [text, setText] = useState(() => withStorage((storage) => storage.getItem(key)) ?? "");
  const keep = (typed: string) => {
    setText(typed);
    withStorage((storage) => storage.setItem(key, typed));
  };
  return [text, keep] as const;
}

/** A browser may refuse storage. */
function withStorage<Result>(use: (storage: Storage) => Result) {
  try {
    return use(sessionStorage);
  } catch {
    return undefined;
  }
}
