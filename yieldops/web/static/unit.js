// The canopy and weather charts are slow to compute, so they follow the page. If that fails, the link stays.
const link = document.getElementById("curves");
const response = link && (await fetch(`${location.origin}/unit/curves${link.search}`));
if (response?.ok) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of document.querySelectorAll("[data-curves]")) part.replaceWith(page.getElementById(part.id));
}
