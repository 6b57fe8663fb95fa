import { useEffect, useState } from "preact/hooks";

export function CopyButton({ text, label }: { text: string; label: string }) {
  const [outcome, setOutcome] = useState<string | null>(null);
  useEffect(() => setOutcome(null), [text]);
  const copy = async () => setOutcome((await copyText(text)) ? "Copied" : "The browser refused to copy");
  return (
    <button type="button" class="button" aria-live="polite" onClick={copy}>
      {outcome ?? label}
    </button>
  );
}

export async function copyText(text: string) {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}
