// The reader's one or two frameworks: kept in the browser, and chosen in the page's header.
fwguide.choice = (() => {
  "use strict";
  const { element } = fwguide;
  const KEY = "fwguide-frameworks";
  const known = fwguideBuild.frameworks; // each has a key, a title and a family
  const find = (key) => known.find((framework) => framework.key === key);
  const listeners = [];
  // `second` is null until the reader has decided, and false for "none".
  const choice = { first: known[0], second: null, find, choose, onChange: (listener) => listeners.push(listener) };

  const menu = (name, ...before) =>
    element("select", { "aria-label": name }, ...before, ...known.map(({ title, key }) => new Option(title, key)));
  const first = menu("Your framework");
  const second = menu("Side by side with", new Option("only", ""));
  const picker = element("div", { class: "fw-picker" }, element("span", {}, "Show"), first, second);
  for (const option of [...second.options].slice(1)) option.prepend("+ ");
  (document.querySelector(".header-article-items__start") ?? document.body).append(picker);
  picker.addEventListener("change", ({ target }) => {
    const swap = first.value === second.value; // the other menu takes the framework that was left
    if (target === first) choose(first.value, swap ? choice.first.key : choice.second && choice.second.key);
    else choose(swap && choice.second ? choice.second.key : first.value, second.value || false);
  });

  function adopt(one, other) {
    choice.first = find(one) ?? known[0];
    choice.second = other === false || other === choice.first.key ? false : (find(other) ?? null);
    first.value = choice.first.key;
    second.value = choice.second?.key ?? "";
    for (const listener of listeners) listener();
  }

  function choose(one, other) {
    try {
      localStorage.setItem(KEY, JSON.stringify([one, other].map((key) => key && { framework: key })));
    } catch {
      // Storage is blocked: the choice lasts for this page.
    }
    adopt(one, other);
  }

  function follow() {
    let stored = [];
    try {
      stored = JSON.parse(localStorage.getItem(KEY)).map((entry) => entry && entry.framework);
    } catch {
      // Nothing has been chosen.
    }
    adopt(...stored);
  }
  addEventListener("storage", follow); // another tab
  addEventListener("pageshow", (event) => event.persisted && follow()); // the Back button
  follow();
  return choice;
})();
