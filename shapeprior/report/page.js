"use strict";
// Only one page of cases is ever in the document, and all that comes from files is set as text.
const PAGE = 50, BINS = 20, HARM = 0.02;
const byId = (id) => document.getElementById(id);
const { title, side, colours, cases } = JSON.parse(byId("data").textContent);
const ticked = new Set();
let matching = [], page = 0, bin = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.filter(Boolean));
  return made;
}

function table(header, rows) {
  const line = (tag, cells) => element("tr", {}, ...cells.map((cell) => element(tag, {}, cell)));
  return element("table", {}, line("th", header), ...rows.map((row) => line("td", row)));
}

const count = (n) => n.toLocaleString("en");
const fixed = (value, digits = 2) => (Number.isFinite(value) ? value.toFixed(digits) : "–");
const mean = (values) => values.reduce((a, b) => a + b, 0) / values.length;
const median = (values) => Float64Array.from(values).sort()[values.length >> 1];
const isRated = (one) => one.dice !== undefined;
const needsReview = (one) => one.review ?? true;
const binOf = (one) => Math.min(Math.floor(one.dice * BINS), BINS - 1);
const gain = (one, way) => one.truth[way][0] - one.truth.input[0];
const withInterval = ({ dice, interval }) => `${fixed(dice)} (${interval.map((end) => fixed(end)).join(" to ")})`;
const WAYS = { input: "Input", cleaned: "Largest components", repair: "Repair" };

function size(value, { unit, ndim }) {
  const isLitres = unit === "mm" && ndim === 3;
  const number = (isLitres ? value / 1000 : value).toLocaleString("en", { maximumSignificantDigits: 3 });
  return `${number} ${isLitres ? "ml" : unit === "px" ? (ndim === 3 ? "voxels" : "px") : unit + " ¹²³"[ndim]}`;
}

const collator = new Intl.Collator("en", { numeric: true });
const ascending = (key) => (a, b) => key(a) - key(b);
const worstFirst = ascending((one) => (one.dice ?? -1) - 2 * needsReview(one));
const ORDERS = {
  worst: worstFirst,
  best: (a, b) => worstFirst(b, a),
  change: ascending((one) => -(one.change ?? 0)),
  name: (a, b) => collator.compare(a.name, b.name),
  truth: ascending((one) => one.truth?.input[0] ?? 2),
  harm: ascending((one) => (one.truth ? gain(one, "repair") : 2)),
};
const FILTERS = {
  all: () => true,
  review: needsReview,
  passed: (one) => !needsReview(one),
  ticked: (one) => ticked.has(one),
};

function showSummary() {
  const rated = cases.filter(isRated), unrated = cases.length - rated.length;
  document.title = byId("title").textContent = title;
  byId("summary").append(
    element("span", { className: "review" }, `${count(cases.filter(needsReview).length)} to review`),
    `, of ${count(cases.length)} in all. The median expected Dice is ${fixed(median(rated.map((one) => one.dice)))}.`,
    unrated ? ` ${count(unrated)} could not be assessed.` : "",
  );
  const bins = Array.from({ length: BINS }, (_, index) => rated.filter((one) => binOf(one) === index));
  const tallest = Math.max(1, ...bins.map((members) => members.length));
  const bars = bins.map((members, index) => {
    const flagged = members.filter(needsReview).length;
    const piece = (n, className) =>
      n && element("span", { className, style: `height: max(2px, ${(100 * n) / tallest}%)` });
    const onclick = () => {
      bin = bin === index ? null : index;
      bars.forEach((bar, other) => bar.setAttribute("aria-pressed", other === bin));
      select();
    };
    const title = `${fixed(index / BINS)} to ${fixed((index + 1) / BINS)}: ${count(members.length)}`;
    return element("button", { title, onclick }, piece(members.length - flagged, ""), piece(flagged, "review"));
  });
  byId("histogram").append(...bars);
}

function showComparison() {
  const known = cases.filter((one) => one.truth);
  if (!known.length) {
    for (const option of document.querySelectorAll("[value=truth], [value=harm]")) option.remove();
    return;
  }
  const rows = Object.entries(WAYS).map(([way, name]) => [
    name,
    fixed(mean(known.map((one) => one.truth[way][0])), 3),
    fixed(median(known.map((one) => one.truth[way][1] ?? Infinity)), 1),
    ...[1, -1].map((sign) => way !== "input" && count(known.filter((one) => sign * gain(one, way) > HARM).length)),
  ]);
  const errors = known.map((one) => Math.abs(one.dice - one.truth.input[0]));
  const held = known.filter(({ interval: [low, high], truth }) => low <= truth.input[0] && truth.input[0] <= high);
  const unit = [...new Set(known.map((one) => one.unit))].join(" or ");
  byId("comparison").hidden = false;
  byId("comparison").append(
    table(["", "Mean Dice", `Median HD95, ${unit}`, "Better", "Worse"], rows),
    element("p", { className: "faint" },
      `Better and worse count the masks whose Dice moves by over ${HARM}. The expected Dice is off by ` +
      `${fixed(mean(errors), 3)} on average, and ${count(held.length)} of ${count(known.length)} intervals hold the truth.`),
  );
}

function figure(one) {
  const caption = element("figcaption", {});
  const picture = element("img", { src: `data:image/webp;base64,${one.picture}`, alt: `Pictures of ${one.name}` });
  picture.onload = () => {
    const panels = ["Image", "Input", "Repair", "Doubt"].slice(-picture.naturalWidth / side);
    caption.append(...panels.map((name) => element("span", {}, name)));
  };
  return element("figure", {}, picture, caption);
}

function details(one) {
  const parts = one.parts.map((part, index) => [
    element("span", {}, element("span", { className: "swatch", style: `background: #${colours[index % colours.length]}` }), part.name),
    withInterval(part),
    ...part.sizes.map((value) => size(value, one)),
  ]);
  const scores = one.truth && Object.entries(WAYS).map(([way, name]) =>
    `${name} ${fixed(one.truth[way][0])} (${fixed(one.truth[way][1], 1)} ${one.unit})`);
  return [
    table(["", "Expected Dice", "Size", "Repaired"], parts),
    scores && element("p", { className: "faint" }, `True Dice (HD95): ${scores.join(", ")}`),
  ];
}

function card(one) {
  const tick = element("input", { type: "checkbox", checked: ticked.has(one) });
  tick.onchange = () => {
    ticked[tick.checked ? "add" : "delete"](one);
    showTicks();
  };
  const verdict = isRated(one) ? `Expected Dice ${withInterval(one)}` : "Not assessed";
  return element("article", {},
    one.picture && figure(one),
    element("div", {},
      element("h3", {}, element("label", {}, tick, " ", one.name)),
      element("p", {},
        needsReview(one) && element("span", { className: "review" }, "Review. "),
        verdict, one.status !== "ok" && `; ${one.status.replaceAll("_", " ")}`),
      element("ul", {}, ...one.reasons.map((reason) => element("li", {}, reason))),
      ...(isRated(one) ? details(one) : [])));
}

function showTicks() {
  byId("export").textContent = `Export ${count(ticked.size)} ticked`;
  byId("export").disabled = !ticked.size;
}

function showPage(number) {
  const pages = Math.max(Math.ceil(matching.length / PAGE), 1);
  page = number;
  byId("cases").replaceChildren(...matching.slice(page * PAGE, (page + 1) * PAGE).map(card));
  byId("count").textContent = `${count(matching.length)} matching`;
  byId("page").textContent = `Page ${page + 1} of ${pages}`;
  byId("previous").disabled = page === 0;
  byId("next").disabled = page === pages - 1;
  showTicks();
}

function select() {
  const words = byId("search").value.toLowerCase(), passes = FILTERS[byId("filter").value];
  const says = (one) => [one.name, ...one.reasons].some((text) => text.toLowerCase().includes(words));
  matching = cases.filter((one) => passes(one) && (bin === null || binOf(one) === bin) && says(one));
  matching.sort(ORDERS[byId("order").value]);
  showPage(0);
}

function exportTicked() {
  // An apostrophe keeps a spreadsheet from running or converting a name, as in the CSV reports.
  const text = (cell) => `"${cell.replace(/^(?=['=+\-@\s]|[\d\s.,:/eE+%-]+$)/, "'").replaceAll('"', '""')}"`;
  const rows = [...ticked].sort(worstFirst).map((one) => [text(one.name), one.dice, text(one.reasons.join(" "))]);
  const file = new Blob(["\ufeffmask,dice,reasons\r\n", ...rows.map((row) => `${row}\r\n`)], { type: "text/csv" });
  element("a", { href: URL.createObjectURL(file), download: "review.csv" }).click();
}

for (const id of ["search", "filter", "order"]) byId(id).oninput = select;
for (const [id, action] of [["tick", "add"], ["untick", "delete"]]) {
  byId(id).onclick = () => {
    matching.forEach((one) => ticked[action](one));
    showPage(page);
  };
}
for (const [id, step] of [["previous", -1], ["next", 1]]) {
  byId(id).onclick = () => {
    showPage(page + step);
    byId("overview").scrollIntoView();
  };
}
byId("export").onclick = exportTicked;
showSummary();
showComparison();
select();
