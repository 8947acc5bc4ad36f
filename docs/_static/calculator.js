// The memory calculator. Its formula, `fwguideEstimate`, is written by docs/cells/calculator.py.
(() => {
  "use strict";
  const form = document.querySelector(".fw-calculator");
  const inputs = [...form.querySelectorAll("input")];
  const digits = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
  const scaled = (value, [large, small]) =>
    value < 1e9 ? `${digits.format(value / 1e6)} ${small}` : `${digits.format(value / 1e9)} ${large}`;

  function fault({ batch, data, accumulation, shared, inner, model }) {
    const bad = inputs.find((input) => !input.validity.valid);
    if (bad) return `“${bad.labels[0].textContent.trim()}” must be a whole number from 1 to a billion.`;
    if (batch % (data * accumulation)) return `The global batch size must be a multiple of ${data * accumulation}, which is the number of data-parallel devices times the gradient accumulation steps.`;
    if (shared % model || inner % model) return `“KV heads × head size” and the feed-forward size must both be multiples of ${model}, the number of tensor-parallel devices.`;
    return "";
  }

  function update() {
    const given = Object.fromEntries(inputs.map((i) => [i.name, Number(i.type === "checkbox" ? i.checked : i.value)]));
    const refusal = fault(given);
    for (const [name, value] of Object.entries(fwguideEstimate(given))) {
      const units = name === "parameters" ? ["billion", "million"] : ["GB", "MB"];
      form.elements[name].value = refusal ? "" : scaled(value, units);
    }
    form.querySelector("[role=status]").textContent = refusal || `Total number of devices: ${given.data * given.model}.`;
  }
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", update);
  update();
})();
