// The pictures on a field's page: one date, or two side by side.
import { fetchPicture } from "./fetch-picture.js";

const SLIDING_MS = 80;

const card = document.getElementById("pictures");
const source = new URL(card.dataset.source, location.origin);

async function showPicture(figure, option, signal) {
  const [image, status] = ["img", "p"].map((name) => figure.querySelector(name));
  figure.ariaBusy = "true";
  status.textContent = "Fetching the picture…";
  let picture, problem;
  try {
    const url = `${source.pathname}/${figure.dataset.kind}.webp${source.search}&taken=${option.value}`;
    picture = await fetchPicture(url, signal);
  } catch (error) {
    problem = error;
  }
  if (signal.aborted) return;
  URL.revokeObjectURL(image.src);
  if (picture) image.src = URL.createObjectURL(picture.image);
  image.hidden = !picture;
  image.alt = `${figure.dataset.label} of the field on ${option.text}`;
  status.textContent = picture ? "" : (problem?.message ?? "The scene does not show this field.");
  figure.ariaBusy = "false";
  return problem;
}

// Wires one date's controls, and gives the function that shows the chosen date.
function setUp(panel) {
  const [select, slider, about] = ["select", "input", "p span"].map((name) => panel.querySelector(name));
  const [earlier, later, again] = panel.querySelectorAll("button");
  let request, sliding;

  function show(delay = 0) {
    const [option] = select.selectedOptions;
    const year = option.parentElement;
    slider.min = year.firstElementChild.index;
    slider.max = year.lastElementChild.index;
    slider.value = option.index;
    slider.ariaValueText = option.text;
    earlier.ariaDisabled = option.index === 0;
    later.ariaDisabled = option.index === select.length - 1;
    about.textContent = option.dataset.about;
    request?.abort();
    const { signal } = (request = new AbortController());
    const figures = [...panel.querySelectorAll("figure")];
    for (const figure of figures) figure.ariaBusy = "true";
    clearTimeout(sliding);
    sliding = setTimeout(async () => {
      const problems = await Promise.all(figures.map((figure) => showPicture(figure, option, signal)));
      if (!signal.aborted) again.hidden = !problems.some((problem) => problem && problem.cause !== 404);
    }, delay);
  }

  select.addEventListener("change", () => show());
  slider.addEventListener("input", () => {
    select.selectedIndex = slider.valueAsNumber;
    show(SLIDING_MS);
  });
  for (const button of [earlier, later, again]) {
    button.addEventListener("click", () => {
      if (button.ariaDisabled === "true") return;
      select.selectedIndex += Number(button.dataset.step);
      show();
    });
  }
  return show;
}

const response = await fetch(source).catch(() => null);
const contents = response?.ok && !response.redirected && (await response.text());
card.insertAdjacentHTML("beforeend", contents || '<p class="muted">The pictures could not be loaded. Reload the page.</p>');
const [latest, other] = [...card.querySelectorAll(".picture-day")].reverse();
if (latest) setUp(latest)();
if (other) {
  const showOther = setUp(other);
  document.getElementById("compare-days").addEventListener("change", ({ target }) => {
    other.hidden = !target.checked;
    if (target.checked) showOther();
  });
}
