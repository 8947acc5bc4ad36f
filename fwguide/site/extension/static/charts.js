// Lets a reader point at a chart's values or step through them, hide a series, and take the data.
// Each chart is a finished picture without this; charts.py says where its values lie in it.
for (const figure of document.querySelectorAll(".fw-chart")) {
  const { element } = fwguide;
  const { columns, points } = JSON.parse(figure.dataset.values); // a point is [series, place, value, words]
  const plot = figure.querySelector(".fw-plot");
  const title = figure.querySelector("figcaption").textContent;
  const hint = "Point at the chart or use the arrow keys to see exact values.";
  const readout = element("output", {}, hint);
  const dot = element("span", { class: "fw-dot", hidden: "" });
  const off = new Set();
  let current = -1;

  const picture = () => [...plot.querySelectorAll("svg")].find((svg) => svg.getBoundingClientRect().width);
  const places = () => JSON.parse(picture().dataset.places); // shares of its width and height
  const visible = () => [...points.keys()].filter((i) => !off.has(points[i][0]));

  function show(i = -1) {
    current = i;
    const [series, place, , words] = points[i] ?? [];
    dot.hidden = i < 0;
    readout.textContent = i < 0 ? hint : `${place.includes(series) ? "" : `${series}, `}${place}: ${words}`;
    if (i >= 0) [dot.style.left, dot.style.top] = places()[i].map((share) => `${100 * share}%`);
    for (const mark of plot.querySelectorAll("[data-series]")) {
      mark.classList.toggle("fw-off", off.has(mark.dataset.series));
      mark.classList.toggle("fw-faint", i >= 0 && mark.dataset.series !== series);
    }
  }

  function point({ clientX, clientY }) {
    const { left, top, width, height } = picture().getBoundingClientRect();
    const across = figure.dataset.rows === undefined ? 1 : 0.02; // a bar is meant anywhere along it
    const far = places().map(([x, y]) => Math.hypot(across * (left + x * width - clientX), top + y * height - clientY));
    show(visible().sort((a, b) => far[a] - far[b])[0]);
  }

  function step(event) {
    const order = visible();
    const at = order.indexOf(current);
    // Up and down go to the same place in another series, where there is one.
    const other = (list, otherwise) => list.find((i) => points[i][1] === points[current]?.[1]) ?? otherwise;
    const [before, after] = [order[Math.max(at - 1, 0)], order[Math.min(at + 1, order.length - 1)]];
    const to = {
      ArrowLeft: before,
      ArrowRight: after,
      ArrowUp: other(order.slice(0, at).reverse(), before),
      ArrowDown: other(order.slice(at + 1), after),
      Home: order[0],
      End: order.at(-1),
    }[event.key];
    if (to === undefined) return;
    event.preventDefault();
    event.stopPropagation(); // the theme turns the page on left and right
    show(to);
  }

  Object.assign(plot, { tabIndex: 0, role: "application", ariaLabel: `${title}. Use the arrow keys to move between the values.` });
  plot.append(dot);
  plot.addEventListener("pointermove", point);
  plot.addEventListener("pointerdown", point);
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && show());
  plot.addEventListener("focus", () => current < 0 && show(visible()[0]));
  plot.addEventListener("blur", () => show());
  plot.addEventListener("keydown", step);

  for (const key of figure.querySelectorAll(".fw-keys > span")) {
    const button = element("button", { type: "button", "aria-pressed": true, title: "Show or hide this series" }, ...key.childNodes);
    button.addEventListener("click", () => {
      if (!off.delete(key.dataset.key)) off.add(key.dataset.key);
      button.setAttribute("aria-pressed", !off.has(key.dataset.key));
      show();
    });
    key.replaceWith(button);
  }

  // A spreadsheet would run text that starts like a formula.
  const field = (value) =>
    typeof value === "string" ? `"${value.replace(/^[=+@]|^-(?!\d)/, "'$&").replace(/"/g, '""')}"` : value;
  const csv = [columns, ...points].map((row) => row.slice(0, 3).map(field).join(",") + "\n").join("");
  const href = URL.createObjectURL(new Blob([csv], { type: "text/csv" }));
  const download = element("a", { href, download: `${title.replace(/\W+/g, "-").replace(/-$/, "")}.csv` }, "Download data (CSV)");
  plot.after(element("p", { class: "fw-readout" }, readout, download));
}
