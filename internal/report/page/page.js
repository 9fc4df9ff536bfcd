"use strict";
// The page is whole without this. It adds the filters, the choice of theme, and keys.
const all = (selector) => [...document.querySelectorAll(selector)];
const byId = (id) => document.getElementById(id);
all(".scripted").forEach((control) => (control.hidden = false));
byId("theme").addEventListener("change", (event) => (document.documentElement.dataset.theme = event.target.value));

const filters = byId("filters");
const claims = all("details.claim");
const words = new Map(claims.map((claim) => [claim, claim.querySelector("summary").textContent.toLowerCase()]));
const objects = new Map(claims.map((claim) => [claim, [...claim.querySelectorAll(".objects tbody tr")]]));
// Laying out more rows than this would make typing slow.
const maxUnfolded = 200;

// search hides a claim's objects that do not match, and says whether anything of the claim does.
function search(claim, wanted) {
  const rest = wanted.filter((word) => !words.get(claim).includes(word));
  let found = 0;
  for (const row of objects.get(claim)) {
    row.hidden = !rest.every((word) => row.textContent.toLowerCase().includes(word));
    if (!row.hidden) found++;
  }
  if (rest.length > 0 && found > 0) claim.open = true;
  const folded = claim.querySelector(".folded");
  if (folded) folded.open = rest.length > 0 && found <= maxUnfolded;
  return rest.length === 0 || found > 0;
}

function filter() {
  const wanted = byId("search").value.toLowerCase().split(/\s+/);
  for (const claim of claims) {
    claim.hidden =
      !search(claim, wanted) ||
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
