// Answers while the reader types, in the theme's dialog and on search.html.
(() => {
  "use strict";
  const { element } = fwguide;
  const SHOWN = 20;
  const EXCERPT = 30; // words
  const root = document.documentElement.dataset.content_root;
  let loading;

  const script = (name) =>
    new Promise((onload, onerror) =>
      document.head.append(Object.assign(element("script", { src: `${root}_static/${name}` }), { onload, onerror })),
    );
  const engine = () =>
    (loading ??= Promise.all(["language_data.js", "ranking.js", "search-entries.js"].map(script)).then(() =>
      fwguide.ranking(fwguideEntries),
    ));

  function item(entry, matches) {
    const words = entry.text.split(" ");
    const first = words.findIndex(matches);
    const start = first < EXCERPT - 8 ? 0 : first - 8;
    const excerpt = words
      .slice(start, start + EXCERPT)
      .flatMap((word) => [matches(word) ? element("mark", {}, word) : word, " "]);
    return element(
      "li",
      {},
      element("a", { href: root + entry.address }, entry.title),
      entry.kind === "page" ? "" : element("small", {}, entry.page),
      element("p", {}, start ? "… " : "", ...excerpt, words.length > start + EXCERPT ? "…" : ""),
    );
  }

  for (const form of document.querySelectorAll("form.bd-search")) {
    const input = form.elements.q;
    const dialog = form.closest("dialog");
    const summary = element("p", { class: "search-summary", role: "status" });
    const list = element("ol");
    form.after(element("div", { class: "fw-results", ...(dialog ? {} : { id: "search-results" }) }, summary, list));

    async function answer() {
      let search;
      try {
        search = await engine();
      } catch {
        loading = undefined;
        summary.textContent = "The search index could not be loaded. Type again to retry.";
        return;
      }
      const query = input.value;
      const { entries, matches } = search(query);
      list.replaceChildren(...entries.slice(0, SHOWN).map((entry) => item(entry, matches)));
      const count = entries.length === 1 ? "1 result" : `${entries.length || "No"} results`;
      const shortened = entries.length > SHOWN ? ` The best ${SHOWN} are shown.` : "";
      summary.textContent = query.trim() && `${count} found for “${query}”.${shortened}`;
      if (!dialog) history.replaceState(null, "", `?${new URLSearchParams({ q: query })}`);
    }

    input.addEventListener("focus", answer, { once: true });
    input.addEventListener("input", answer);
    form.addEventListener("submit", async (event) => {
      event.preventDefault();
      await answer();
      list.querySelector("a")?.[dialog ? "click" : "focus"]();
    });
    list.addEventListener("click", (event) => event.target.closest("a") && dialog?.close());
    form.parentElement.addEventListener("keydown", (event) => {
      const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
      if (!step) return;
      event.preventDefault();
      const stops = [input, ...list.querySelectorAll("a")];
      stops[stops.indexOf(document.activeElement) + step]?.focus();
    });
    if (!dialog) {
      input.value = new URLSearchParams(location.search).get("q") ?? "";
      answer();
    }
  }
})();
