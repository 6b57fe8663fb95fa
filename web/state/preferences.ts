// Kept in a cookie: each review has its own port, and so its own localStorage, but cookies ignore the port.

export const THEMES = ["system", "light", "dark"] as const;
export type Preferences = { split: boolean; theme: (typeof THEMES)[number] };

export function readPreferences(): Preferences {
  const words = /(?:^|; )signoff=([\w.]*)/.exec(document.cookie)?.[1]?.split(".") ?? [];
  return { split: words.includes("split"), theme: THEMES.find((theme) => words.includes(theme)) ?? "system" };
}

export function storePreferences({ split, theme }: Preferences) {
  // biome-ignore lint/suspicious/noDocumentCookie: the Cookie Store API is not in all browsers that we support
  document.cookie = `signoff=${split ? "split" : "unified"}.${theme}; path=/r/; max-age=31536000; samesite=strict`;
}
