"""A list of scans that sorts and filters in the browser. Without its script it is the whole list, in its own order."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from cordseg.ordering import natural_order
from cordseg.report.markup import Markup, join, tag

MAX_CHOICES = 30
"""A column with more different texts is filtered by typing."""
MAX_UPRIGHT_COLUMNS = 11
"""A wider list is printed on its side."""
ROW_ANCHOR, NEXT_ANCHOR = "scan-", "next-"
"""With a scan's name, the list's address leads to its row, or on to the report of the next flagged scan."""

STYLE = """
body { max-width: 80rem; }
#controls { display: flex; flex-wrap: wrap; align-items: baseline; gap: .4rem 1rem; margin-bottom: .5rem; }
#controls[hidden], #more[hidden] { display: none; }
input, select, button { font: inherit; }
#more { display: block; margin: .6rem auto; }
#scans th { border: 0; }
#scans thead { border-bottom: 1.5px solid var(--ink); }
#scans th button { width: auto; height: auto; padding: 0; border: 0; background: none; color: inherit;
  text-align: inherit; white-space: normal; cursor: pointer; }
#scans [aria-sort=ascending] span::after { content: "\\a0\\25b2"; }
#scans [aria-sort=descending] span::after { content: "\\a0\\25bc"; }
#scans td { border: 0; }
#scans .words { padding-left: .6rem; text-align: left; white-space: normal; }
#scans .filters :is(input, select) { display: block; width: 100%; min-width: 4rem; max-width: 9rem; font-size: .8rem; }
#scans .filters [type=number] { width: 4rem; margin-left: auto; }
#scans tbody { border-bottom: 1px solid var(--rule); break-inside: avoid; }
#scans tbody:target { outline: 2px solid #0072b2; outline-offset: -2px; }
#scans tbody td[colspan] { height: 100%; color: var(--soft); }
#scans tbody p { width: 0; min-width: 100%; }
#scans tbody tr:first-child { height: 1.8rem; }

#scans .severe { color: var(--alert); font-weight: 700; }
#scans img { display: block; width: 4rem; height: 4.5rem; object-fit: contain; background: #000; border-radius: .2rem; }
#scans.large img { width: 16rem; height: 18rem; }
@media screen { #scans .beyond { display: none; } }
/* Until the script has run, a long list is not laid out whole. */
@media screen and (scripting: enabled) { #controls[hidden] + div tbody:nth-of-type(n + 30) { display: none; } }
@media print { #controls :not(output), #more, #scans .filters { display: none; } #scans { font-size: .85rem; }
  #scans th, #scans td { padding-inline: .2rem; white-space: normal; } }
"""

SCRIPT = """
const PAGE = 200, byId = id => document.getElementById(id), table = byId("scans");
const heads = [...table.tHead.rows[0].cells].slice(1), inputs = [...document.querySelectorAll("[data-filter]")];
const listed = [...table.tBodies].map(body => {
  const cells = [...body.rows[0].cells].slice(1);
  const keys = cells.map(cell => parseFloat(cell.dataset.key));
  const texts = cells.map(cell => cell.textContent.toLowerCase());
  return {body, keys, texts, all: [...texts, body.rows[1].textContent.toLowerCase()].join(" ")};
});
let sort = null, limit = PAGE;

function passes(row, {value, dataset: {filter, column, decimals}}) {
  const text = value.trim().toLowerCase(), exact = row.keys[column];
  const key = decimals ? +exact.toFixed(decimals) : exact;
  if (filter === "from") return key >= +text;
  if (filter === "to") return key <= +text;
  if (filter === "is") return key === +text;
  return (row.texts[column] ?? row.all).includes(text);
}

function show(wanted) {
  const active = inputs.filter(input => input.value.trim()), rows = [...listed];
  if (sort) {
    const key = row => row.keys[sort.column];
    rows.sort((a, b) => isNaN(key(a)) - isNaN(key(b)) || sort.sign * (key(a) - key(b)) || 0);
  }
  const matching = rows.filter(row => active.every(input => passes(row, input))).map(row => row.body);
  limit = Math.max(limit, matching.indexOf(wanted) + 1);
  matching.forEach((body, place) => body.classList.toggle("beyond", place >= limit));
  table.replaceChildren(table.tHead, ...matching);
  heads.forEach((head, column) => head.ariaSort = sort?.column !== column ? null
    : sort.sign > 0 ? "ascending" : "descending");
  byId("count").value = `${matching.length} of ${listed.length} scans`;
  byId("more").hidden = matching.length <= limit;
}

function change() {
  limit = PAGE;
  show();
  const typed = input => input.selectedOptions?.[0].text ?? input.value;
  const values = Object.fromEntries(inputs.map(input => [input.ariaLabel, typed(input)]));
  try { sessionStorage[location.pathname] = JSON.stringify({sort, values}); } catch { /* Storage is turned off. */ }
}

function restore() {
  let saved;
  try { saved = JSON.parse(sessionStorage[location.pathname]); } catch { return; }
  sort = saved.sort;
  for (const input of inputs) {
    const text = saved.values[input.ariaLabel] ?? "";
    input.value = input.options ? [...input.options].find(option => option.text === text)?.value ?? "" : text;
  }
}

heads.forEach((head, column) => head.firstChild.onclick = () => {
  sort = {column, sign: sort?.column === column ? -sort.sign : +head.dataset.first};
  change();
});
inputs.forEach(input => input.oninput = change);
byId("clear").onclick = () => { inputs.forEach(input => input.value = ""); sort = null; change(); };
byId("more").onclick = () => { limit = Infinity; show(); };
byId("large").onchange = event => table.classList.toggle("large", event.target.checked);
addEventListener("beforeprint", () => table.querySelectorAll("img").forEach(picture => picture.loading = "eager"));

const [, anchor, name] = decodeURIComponent(location.hash).match(/^#(scan|next)-(.*)/) ?? [];
const here = listed.findIndex(row => row.body.id === `scan-${name}`);
const others = [...listed.slice(here + 1), ...listed.slice(0, Math.max(here, 0))];
const next = others.find(row => "flagged" in row.body.dataset);
if (anchor === "next" && next) location.replace(next.body.querySelector("a").href);
else {
  restore();
  show(listed[here]?.body);
  byId("controls").hidden = table.tHead.rows[1].hidden = false;
  if (anchor === "next") byId("count").value += ". No other scan needs review.";
}
"""


@dataclass(frozen=True)
class ListColumn:
    title: str
    cells: Sequence[Any]
    """What each row shows."""
    values: Sequence[float | str | None]
    """What each row is sorted and filtered by. If all are numbers, they are filtered by range."""
    unit: str = ""
    order: Sequence[float | str] = ()
    """Of the values, if they are to be chosen from in this order."""
    highest_first: bool = False
    decimals: int | None = None
    """Numbers are filtered as they are shown, so that a row that reads 5.0 passes "to 5"."""

    @property
    def choices(self) -> Sequence[float | str] | None:
        """None for a column of numbers."""
        given = {value for value in self.values if value not in (None, "")}
        if self.order:
            return [value for value in self.order if value in given]
        return sorted(given, key=natural_order) if any(isinstance(value, str) for value in given) else None


@dataclass(frozen=True)
class ListRow:
    name: str
    picture: Markup | None
    """It holds the link to the report."""
    words: Markup
    flagged: bool


def listing(rows: Sequence[ListRow], columns: Sequence[ListColumn]) -> Markup:
    heads, filters, cells = zip(*(_column(column, index) for index, column in enumerate(columns)), strict=True)
    head = tag("thead", tag("tr", tag("td"), heads), tag("tr", tag("td"), filters, class_="filters", hidden=""))
    bodies = (
        tag(
            "tbody",
            tag("tr", tag("td", row.picture, rowspan=2), own),
            tag("tr", tag("td", row.words, colspan=len(columns), class_="words")),
            id=ROW_ANCHOR + row.name,
            data_flagged="" if row.flagged else None,
        )
        for row, *own in zip(rows, *cells, strict=True)
    )
    controls = (
        tag("input", type="search", placeholder="Search", aria_label="Search", data_filter="has"),
        tag("button", "Clear", id="clear"),
        tag("label", tag("input", type="checkbox", id="large"), " Large pictures"),
        tag("output", id="count"),
    )
    return join(
        tag("div", controls, id="controls", hidden=""),
        tag("div", tag("table", head, bodies, id="scans"), class_="scroll"),
        tag("button", "Show all", id="more", hidden=""),
        tag("style", "@page { size: landscape; }") if len(columns) > MAX_UPRIGHT_COLUMNS else None,
        tag("script", Markup(SCRIPT), type="module"),
    )


def _column(column: ListColumn, index: int) -> tuple[Markup, Markup, list[Markup]]:
    """Its heading, its filter and its cells. A cell's key is its number, or its text's place among the choices."""
    choices = column.choices
    places = {choice: place for place, choice in enumerate(choices or ())}
    keys = [None if value in (None, "") else str(places.get(value, value)) for value in column.values]
    align, own = None if choices is None else "words", {"data_column": index, "aria_label": column.title}
    if choices is None:
        own["data_decimals"] = column.decimals
        control = join(
            tag("input", type="number", step="any", placeholder=end, data_filter=end, **own | {"aria_label": label})
            for end, label in (("from", f"{column.title} from"), ("to", f"{column.title} to"))
        )
    elif len(choices) <= MAX_CHOICES:
        options = (tag("option", choice, value=place) for choice, place in places.items())
        control = tag("select", tag("option", "All", value=""), options, data_filter="is", **own)
    else:
        control = tag("input", type="search", data_filter="has", **own)
    button = tag("button", tag("span", column.title), tag("small", column.unit or "\N{NO-BREAK SPACE}"))
    return (
        tag("th", button, scope="col", class_=align, data_first=-1 if column.highest_first else 1),
        tag("td", control),
        [tag("td", cell, class_=align, data_key=key) for cell, key in zip(column.cells, keys, strict=True)],
    )
