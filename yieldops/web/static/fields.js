// Conveniences for the forms under /fields, all of which work without them.

// "All that match" and single ticks exclude each other.
const all = document.querySelector("input[name=all]");
all?.form.addEventListener("change", ({ target }) => {
  if (target !== all) all.checked = false;
  else for (const tick of all.form.querySelectorAll("input[name=id]")) tick.checked = all.checked;
});

// A harvest's unit follows its crop, until a yield is typed.
const harvest = document.querySelector("form[data-units]");
harvest?.elements.crop.addEventListener("change", ({ target }) => {
  const { amount, measure } = harvest.elements;
  if (!amount.value) measure.value = JSON.parse(harvest.dataset.units)[target.value] ?? measure.value;
});
