// The results that more than one section quotes, and the ways to put them into a sentence.
#import "runs.typ": *

#let rivals = ("SMU", "SVRMU", "SAGMU")
#let readings = ("SVPAGMU": "snapshot reading", "SVPAGMU, table": "table reading")

// A sentence that interprets the results. It is left out if they do not bear it out.
#let given(condition, sentence) = if condition { sentence }

// What stands in place of results that only the repository holds.
#let absent(folder) = [The results are kept in the repository under #raw("figures/" + folder), and were not found here.]

// ---- The setting, as the manifest records it

#let comparisons(notebook) = {
  let solvers = rivals + readings.keys()
  let found = grids(notebook).filter(grid => grid.task == "fit" and solvers.all(name => name in grid.solver))
  if found == () { lacking("a comparison of both readings") }
  found
}
#let on-faces = comparisons("nmf_faces").first()
#let on-humidity = comparisons("nmf_humidity")
#let (faces, humidity) = (claim("N2").data.first(), claim("N6").data.first())
#let authors-data = claim("N7").findings.any(each => each.holds != none)

// A data set's name, from its title.
#let short(title) = title.replace(regex(" \([^()]*\)$"), "")

// ---- Findings in words

#let value(id, ..words) = signed(finding(id, ..words).value).split("; ").first()
#let estimate(id, ..words) = value(id, ..words).split(" [").first()
#let margin(id) = claim(id).rule.match(regex("margin of ([\d.]+%)")).captures.first()
#let percent(number, decimals: 1) = fixed(number, decimals) + "%"
#let grouped(number) = str(number).rev().replace(regex("\d{3}\B"), digits => digits.text + ",").rev()
#let so-many(part, total) = {
  if total == 2 { ([neither of the two], [one of the two], [both]).at(part) }
  else if part == 0 [none of the #total] else if part == total [all #total] else [#part of the #total]
}
#let having(result, found) = so-many(found.filter(each => each.result == result).len(), found.len())

// The numbers in a column of a table, without its empty cells.
#let column(cells, name) = cells.filter(cell => cell.at(name) != "").map(cell => float(cell.at(name)))

// ---- Our own two studies

#let own = further("step-and-scale")
#let own-rows(name) = if own == none { () } else { rows(name, from: own) }

// The stable settings of the variance-reduced methods. Each is compared with SMU at the same effective step.
#let short-step = 0.35
#let reduced = own-rows("nmf_step").filter(cell => cell.solver != "SMU" and cell.outcome != "unstable")
#let at-short-steps = reduced.filter(cell => float(cell.step) <= short-step)
#let largest-gap = calc.max(0, ..column(at-short-steps, "change").map(calc.abs))

#let by-size = own-rows("nmf_scale")
#let sizes = by-size.map(cell => int(cell.columns)).dedup().sorted()
#let scale-error(solver, size, measure: "error") = {
  let found = column(by-size.filter(cell => cell.solver == solver and int(cell.columns) == size), measure)
  found.at(0, default: calc.inf)
}
#let best-stochastic(size, ..measure) = calc.min(..(rivals + readings.keys()).map(name => scale-error(name, size, ..measure)))
#let auto-leads-in-time = sizes != () and sizes.all(
  size => scale-error("auto", size, measure: "seconds_error")
    < calc.min(best-stochastic(size), best-stochastic(size, measure: "seconds_error")),
)

// ---- The numbers that others printed

#let (vignette, cai) = (further("gaujoux2010"), further("cai2011"))
#let printed = if vignette == none or cai == none { () } else {
  findings("R1", from: vignette) + findings("R2", from: vignette) + findings("G2", from: cai)
}
