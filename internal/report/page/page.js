"use strict";
// The page is whole without this. It adds the filters, the choice of theme, and keys.
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
all(".scripted").forEach((control) => (control.hidden = false));
byId("theme").addEventListener("change", (event) => (document.documentElement.dataset.theme = event.target.value));

const filters = byId("filters");
const claims = all("details.claim");
const words = new Map(claims.map((claim) => [claim, claim.querySelector("summary").textContent.toLowerCase()]));

function filter() {
  const wanted = byId("search").value.toLowerCase().split(/\s+/);
  for (const claim of claims) {
    claim.hidden =
      !wanted.every((word) => words.get(claim).includes(word)) ||
      !all("#filters select").every(({ name, value }) => !value || claim.dataset[name].split(" ").includes(value));
  }
  byId("shown").textContent = `${claims.filter((claim) => !claim.hidden).length} of ${claims.length} claims are shown.`;
}

function reveal(hash) {
  const claim = claims.find((c) => "#" + c.id === hash);
  if (!claim) return;
  if (claim.hidden) {
    filters.reset();
    filter();
  }
  claim.open = true;
  claim.querySelector("summary").focus();
  claim.scrollIntoView();
}

if (filters) {
  filters.addEventListener("input", filter);
  filters.addEventListener("submit", (event) => event.preventDefault());
  byId("expand").addEventListener("click", () => {
    const open = claims.some((claim) => !claim.hidden && !claim.open);
    claims.forEach((claim) => (claim.open = open));
  });
  addEventListener("keydown", (event) => {
    if (event.key === "/" && !event.target.matches("input, select") && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      byId("search").focus();
    }
  });
  addEventListener("hashchange", () => reveal(location.hash));
  // A link to the claim that the address names already changes no hash.
  all("a[href^='#']").forEach((link) => link.addEventListener("click", () => reveal(link.hash)));
  let closed = [];
  addEventListener("beforeprint", () => (closed = all("details.claim:not([open]), details.more:not([open])")).forEach((part) => (part.open = true)));
  addEventListener("afterprint", () => closed.forEach((part) => (part.open = false)));
  filter();
  reveal(location.hash);
}
