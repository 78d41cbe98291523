"""The look of every page, on screen and on A4 or Letter paper."""

STYLE = """
:root { color-scheme: only light; }
:root { --ink: #1d252e; --soft: #56616d; --rule: #d9dee3; --wash: #f3f5f7; --alert: #a34700; --alert-wash: #fff3e2; }
* { box-sizing: border-box; print-color-adjust: exact; -webkit-print-color-adjust: exact; }
html { font: 15px/1.4 "Segoe UI", "Helvetica Neue", Helvetica, Arial, sans-serif; color: var(--ink); background: #fff; }
body { max-width: 62rem; margin: 0 auto; padding: 2rem 1.25rem; overflow-wrap: anywhere; }
a { color: #0062a0; }
p, ul, figure, dl, dd { margin: 0; }
header { display: flex; justify-content: space-between; align-items: baseline; gap: 1rem; color: var(--soft);
  border-bottom: 1px solid var(--rule); padding-bottom: .5rem; }
header b { color: var(--ink); }
header > :last-child { text-align: right; }
h1 { font-size: 1.4rem; line-height: 1.25; margin: .9rem 0 .7rem; }
h2 { font-size: 1.05rem; margin: 1.4rem 0 .4rem; break-after: avoid; }
section, figure, tr { break-inside: avoid; }
footer, .note, figcaption, .legend, dt { color: var(--soft); font-size: .85rem; }
footer { border-top: 1px solid var(--rule); margin-top: 1.4rem; padding-top: .5rem; }
.note, figcaption { margin-top: .3rem; }
.status { display: inline-block; padding: .05rem .6rem; border-radius: 1rem; font-size: .85rem; font-weight: 600;
  white-space: nowrap; color: var(--ink); background: var(--wash); border: 1px solid var(--rule); }
.status.review { color: var(--alert); background: var(--alert-wash); border-color: currentColor; }
.status.confirmed { color: #fff; background: #0072b2; border-color: #0072b2; }
.status.refused, .status.failed { color: #fff; background: var(--ink); border-color: var(--ink); }
.warnings { margin: .7rem 0; padding: .5rem .8rem; background: var(--alert-wash); border-left: 4px solid var(--alert); }
.warnings.settled { background: var(--wash); border-color: var(--soft); }
.warnings ul { padding-left: 1.1rem; }
.figures { display: flex; flex-wrap: wrap; gap: .5rem; margin: .7rem 0; }
.figures div { flex: 1 1 7rem; padding: .45rem .7rem; background: var(--wash); border-radius: .35rem; }
.figures dd { font-size: 1.35rem; font-weight: 600; white-space: nowrap; }
.figures small { font-size: .85rem; font-weight: 400; color: var(--soft); }
.row, .pictures { display: flex; gap: .5rem; }
.row { gap: 1.5rem; margin-top: .6rem; }
.row > *, .pictures > * { flex: 1; min-width: 0; }
svg { display: block; width: 100%; forced-color-adjust: none; }
.scan { max-height: 64rem; border-radius: .35rem; background: #000; }
.blocky { image-rendering: pixelated; }
.legend { display: flex; flex-wrap: wrap; gap: .1rem 1.1rem; margin-top: .35rem; }
.legend span { white-space: nowrap; }
.legend svg { display: inline-block; width: 1.5rem; height: .7rem; margin-right: .35rem; background: #fff; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: .92rem; font-variant-numeric: tabular-nums; }
th, td { padding: .22rem .45rem; text-align: right; overflow-wrap: normal; }
th { vertical-align: bottom; font-weight: 600; line-height: 1.2; border-bottom: 1.5px solid var(--ink); }
th small, td small { display: block; font-weight: 400; color: var(--soft); }
td { border-bottom: 1px solid var(--rule); white-space: nowrap; vertical-align: top; }
th:first-child, td:first-child { text-align: left; }
tr.marked { background: var(--wash); font-weight: 700; }
article { padding: .35rem 0; border-bottom: 1px solid var(--rule); break-inside: avoid; }
.why { color: var(--alert); }
summary { cursor: pointer; }
mark { padding: 0 .2rem; font-weight: 700; color: var(--ink); background: #fbe3c4; border-radius: .2rem; }
.visits .scan { max-height: 46rem; margin-top: .5rem; }
.advice { margin-bottom: .6rem; }
.paper-only { display: none; }
nav { display: flex; flex-wrap: wrap; gap: .2rem 1.2rem; margin: -1rem 0 .6rem; }
nav b { flex: 1; text-align: center; }
.charts { display: flex; flex-wrap: wrap; gap: .8rem 3%; margin-top: .6rem; }
.charts > * { width: 48%; }
@media screen and (min-width: 70rem) { .charts > * { width: 31%; } }
@media screen and (max-width: 62rem) { table { font-size: .85rem; } th, td { padding-inline: .2rem; } }
@media screen and (max-width: 40rem) { .row, .pictures { flex-direction: column; } .charts > * { width: 100%; } }
@page { margin: 12mm 14mm; font: 8pt Arial, sans-serif; color: #56616d;
  @bottom-right { content: counter(page) " / " counter(pages); } }
@media print {
  html { font-size: 8.8pt; }
  body { max-width: none; padding: 0; }
  .pictures .scan { max-height: max(45mm, 138mm - var(--warning-lines) * 4.5mm); }
  .row .scan, .visits .scan { max-height: 112mm; }
  .scroll { overflow: visible; }
  td { padding-block: .1rem; line-height: 1.2; }
  .screen-only, nav { display: none; }
  .paper-only { display: block; }
}
"""
