// What the text of an article imports: the results of the runs, and ways to show them in a PDF and on a web page.
// A function with the argument `from` reads the main folder by default, or else one that `further` has returned.

#let _results = json("results.json")
#let main = _results.main
#let relapse = _results.relapse // A run that ends this many percent above its own best is unstable.

// One of the `further_results` of paper.toml, or none if its folder does not exist.
#let further(name) = _results.further.at(name, default: none)

// This stops the typesetting. The article is then left out, and the gallery says what was lacking.
#let lacking(what) = panic("The results lack " + what)

// ---- Reading the results

#let claim(id, from: main) = if id in from.claims { from.claims.at(id) } else { lacking("a verdict on " + id) }

// The findings of a claim whose names contain all these strings or patterns.
#let findings(id, ..words, from: main) = claim(id, from: from).findings.filter(
  finding => words.pos().all(word => finding.at("what", default: finding.text).contains(word)),
)

// The first of them, with the fields `what`, `value`, `result`, `estimate`, `low` and `high`.
#let finding(id, ..words, from: main) = {
  let found = findings(id, ..words, from: from)
  if found == () or "what" not in found.first() { lacking("a finding of " + id + " that the text quotes") }
  found.first()
}

// The arguments of each grid of runs that a notebook made.
#let grids(notebook, from: main) = {
  if notebook not in from.manifest.notebooks { lacking("the experiment " + notebook) }
  from.manifest.notebooks.at(notebook).grids
}

// The rows of a figure's CSV file, as dictionaries of strings.
#let rows(name, from: main) = {
  if name + ".csv" not in from.files { lacking("the table " + name) }
  csv(from.path + "/" + name + ".csv", row-type: dictionary)
}

// ---- Words

#let listed(items) = items.join(", ", last: " and ")

// A number with so many decimals.
#let fixed(number, decimals) = {
  let digits = str(int(calc.round(calc.abs(number) * calc.pow(10, decimals))))
  digits = "0" * calc.max(decimals + 1 - digits.len(), 0) + digits
  let point = digits.len() - decimals
  if number < 0 { "−" }
  digits.slice(0, point)
  if decimals > 0 { "." + digits.slice(point) }
}

// A number that the runs wrote as text, with proper minus signs.
#let signed(value) = value.replace(regex("(^|[\s\[(]|\de)-(\d)"), found => found.captures.join("−"))

#let _shades = (
  "reproduced": "#cdebdf", "partly reproduced": "#fdf0c5", "not reproduced": "#f9d9c4", "not testable": "#e6e6e6",
)

// "5 reproduced and 2 not testable"
#let tally(ids, from: main) = listed(
  _shades.keys().map(word => (ids.filter(id => claim(id, from: from).verdict == word).len(), word))
    .filter(((count, word)) => count > 0).map(((count, word)) => str(count) + " " + word),
)

// ---- Showing the results

// Content with a class on the web page, and in the given form on paper.
#let _styled(tag, class, on-paper, body) = context {
  if target() == "html" { html.elem(tag, attrs: (class: class), body) } else { on-paper(body) }
}

#let small(body) = _styled("div", "small", body => block(text(8.5pt, body)), body)

#let notice(body) = _styled("div", "notice", block.with(fill: rgb("#fdf0c5"), inset: 7pt, width: 100%), body)

#let verdict(id, from: main) = {
  let word = claim(id, from: from).verdict
  let on-paper = box.with(fill: rgb(_shades.at(word)), inset: (x: 2.5pt), outset: (y: 2.2pt), radius: 2pt)
  _styled("span", "verdict " + word.replace(" ", "-"), on-paper, claim(id, from: from).wording)
}

// A table with rules above, below and under its header.
#let ruled(columns, header, cells) = context {
  let rule(width) = if target() == "html" { () } else { (table.hline(stroke: width),) }
  table(
    columns: columns, ..rule(0.7pt), table.header(..header.map(strong)), ..rule(0.4pt), ..cells.flatten(), ..rule(0.7pt),
  )
}

// The rows of a table of verdicts. It has the columns (auto, 1fr, auto).
#let verdict-rows(ids, from: main) = ids.map(id => (id, claim(id, from: from).claim, verdict(id, from: from)))

// A claim with its verdict, its table and its rule.
#let evidence(id, from: main) = {
  let entry = claim(id, from: from)
  let (deciding, aside) = (true, false).map(decides => entry.rows.filter(row => row.decides == decides))
  let cells(rows) = rows.map(row => (signed(row.what), signed(row.value), row.result))
  let between = if aside != () { table.cell(colspan: 3, emph[For information; these do not decide the verdict]) }
  let body = ruled(
    (1fr, auto, auto), ("Test", "Effect [95% interval]", "Outcome"),
    cells(deciding) + if aside == () { () } else { (between,) + cells(aside) },
  )
  let caption = [
    #id, “#entry.claim” #verdict(id, from: from) #emph[Rule:] #entry.rule #entry.at("remarks", default: ()).join(" ")
    #if entry.data != () [#emph[Data:] #entry.data.join("; ").]
  ]
  [#figure(body, kind: table, caption: caption, placement: auto)#label(id)]
}

// A figure with the caption that its notebook wrote, after any words of the text's own.
#let plot(name, before: none, width: 100%, from: main) = {
  if name not in from.figures { lacking("the figure " + name) }
  let (title, caption, ..) = from.figures.at(name)
  let picture = context {
    image(from.path + "/" + name + if target() == "html" { ".png" } else { ".pdf" }, alt: title, width: width)
  }
  [#figure(picture, kind: image, caption: [#before #signed(caption)], placement: auto)#label(name)]
}

#let _style-sheet = "
body { font: 18px/1.5 Charter, Georgia, serif; color: #1b1b1b; background: white; max-width: 50rem; margin: auto;
  padding: 1rem 1.5rem; overflow-wrap: break-word; }
h1 { font-size: 1.7rem; line-height: 1.25; } h2 { font-size: 1.3rem; margin-top: 2.2rem; } h3 { font-size: 1.1rem; }
figure { margin: 1.8rem 0; overflow-x: auto; } img { width: 100% !important; height: auto !important; }
figcaption, table, .small, [role=doc-bibliography] ul { font-size: .92rem; } figcaption { margin: .5rem 0; }
table { border-collapse: collapse; width: 100%; border-block: 2px solid; } thead { border-bottom: 1px solid; }
td, th { text-align: left; vertical-align: top; padding: .2rem .8rem .2rem 0; }
math[display=block] { margin: 1rem 0; overflow-x: auto; overflow-y: hidden; } [role=doc-bibliography] ul { padding: 0; }
.abstract { margin: 1.5rem 2rem; font-size: 1rem; } .notice { background: #fdf0c5; margin: 1rem 0; padding: .5rem 1rem; }
.verdict { padding: 0 .35rem; border-radius: .25rem; white-space: nowrap; }
" + _shades.pairs().map(((word, shade)) => "." + word.replace(" ", "-") + " { background: " + shade + "; }").join(" ")

// The form of the whole article. Use it as `#show: article.with(title: "…", abstract: […])`.
#let article(title: "", abstract: none, body) = context {
  let manifest = main.manifest
  let on-paper = target() != "html"
  set document(title: title, date: none)
  set text(10pt, font: ("Libertinus Serif", "New Computer Modern Math"), lang: "en", region: "gb")
  set page("a4", margin: (x: 2.1cm, y: 2.3cm), numbering: "1") if on-paper
  set par(justify: true)
  set heading(numbering: "1.1")
  set table(stroke: none, align: left, inset: (x: 4pt, y: 3.2pt))
  show table: set text(8.5pt)
  show table: set par(justify: false)
  show figure.where(kind: image): set figure(numbering: "A")
  show figure.where(kind: table): set figure.caption(position: top)
  show figure.caption: set text(8.5pt)
  show figure.caption: set align(left)
  show std.title: set text(17pt)
  show std.title: set par(justify: false)
  set list(spacing: 0.9em)
  show heading: set block(above: 1.4em, below: 0.9em)
  show bibliography: set text(8.5pt)
  if not on-paper { html.elem("style", _style-sheet) }
  std.title()
  let recorded(key) = manifest.notebooks.values().map(record => record.at(key)).dedup()
  let shortened(commit) = if commit == none { "unknown" } else { commit.replace(regex("[0-9a-f]{30}\b"), "") }
  small[
    Computed by #listed(recorded("command").map(raw)) at commit #listed(recorded("commit").map(shortened).map(raw)).
    #if not on-paper [#link("article.pdf")[PDF] · #link("index.html")[All figures and verdicts]]
  ]
  if manifest.options.quick { notice(strong[Quick run: too few seeds and iterations to cite.]) }
  if abstract != none { _styled("div", "abstract", pad.with(x: 1cm, y: 2mm), [#strong[Abstract.] #abstract]) }
  body
  bibliography("references.bib", title: "References", style: "ieee")
}
