#import "quoting.typ": *

// The same experiments on real stations, if the repository holds them and they were judged by the same rules.
#let stations = {
  let found = further("real-data")
  let comparable = found != none and not found.manifest.options.quick and "SYNTHETIC" in humidity and ("N6", "N10").all(
    id => id in found.claims and found.claims.at(id).rule == claim(id).rule,
  )
  if comparable and short(found.claims.N6.data.first()) == "china-cswd" { found }
}

= Is SVPAGMU the best of the four? <contest>

Shi and Bai compare the four methods on faces and on daily humidity at Chinese weather stations. Our faces are #faces,
with $K = #on-faces.rank$, and our humidity is #humidity, with $K =$ #listed(on-humidity.map(grid => str(grid.rank))).
Every run has #on-faces.epochs epochs with batches of #on-faces.solver.SMU.batch_size columns, and there are
#on-faces.seed.len() seeds. Each method is tuned for its last error, among the settings that descend steadily, until its
search has settled (@tuned). A claim counts as reproduced if either reading bears it out.

#figure(
  {
    let grids = (on-faces, ..on-humidity)
    let described(solver) = {
      let switch = if "theta_min" in solver { (solver.theta_min, solver.theta_max, solver.epsilon) } else { () }
      ((solver.step_ratio, solver.decay), switch).filter(part => part != ()).map(part => part.map(str).join(", ")).join("; ")
    }
    ruled(
      (auto,) * (1 + grids.len()),
      ("Method", [Faces, $K = #on-faces.rank$], ..on-humidity.map(grid => [Humidity, $K = #grid.rank$])),
      (rivals + readings.keys()).map(name => (
        if name in readings { "SVPAGMU, " + readings.at(name) } else { name },
        ..grids.map(grid => described(grid.solver.at(name))),
      )),
    )
  },
  kind: table,
  placement: auto,
  caption: [The tuned $alpha, rho$, and after the semicolon $theta_min \/ N, theta_max \/ N, epsilon$. The cap on $alpha$ is 1.],
) <tuned>

#let change-rows(title, id, ..words, from: main) = (
  table.cell(colspan: 4, emph(title)),
  readings.values().map(reading => (reading, ..rivals.map(rival => {
    let found = finding(id, "against " + rival + "'s", reading, ..words, from: from)
    let effect = if found.result == "unstable" { "" } else { signed(found.value).replace(regex("%([,\]])"), each => each.captures.first()) }
    [#effect #if found.result == "wins" { strong(found.result) } else { found.result }]
  }))),
)
#let humidity-rows(from) = on-humidity.map(grid => change-rows(
  [#short(claim("N6", from: from).data.first()), $K = #grid.rank$, at equal epochs (N6)], "N6", "K = " + str(grid.rank) + ",", from: from,
))
#let on-the-faces(reading, rival) = finding("N2", "against " + rival + "'s", reading)

The curves nearly coincide (@nmf_fig2 and @nmf_fig5), so @changes gives their paired differences. On the faces the table
reading wins #having("wins", findings("N2", "Error against", "table reading")) comparisons, and the snapshot reading
#having("wins", findings("N2", "Error against", "snapshot reading")).
#given(rivals.all(rival => on-the-faces("table reading", rival).result != "unstable"))[
  The table reading's change from plain SMU is #value("N2", "against SMU's", "table reading").
]
Our verdict on the lead at equal epochs is “#claim("N2").wording” (N2), and at equal time it is “#claim("N3").wording” (N3).
For humidity the authors claim a clear lead, for which we ask #margin("N6"). There the verdict is “#claim("N6").wording” (N6).
#if stations != none [On real Chinese stations @cswd2005 it is “#claim("N6", from: stations).wording”.]
Differences of this size are close to the margin itself, and @margins shows how the verdicts move with it.

#plot("nmf_fig2", width: 88%)

#figure(
  ruled((auto, 1fr, 1fr, 1fr), ("SVPAGMU", ..rivals.map(rival => "Against " + rival)), (
    change-rows([#short(faces), at equal epochs (N2)], "N2"),
    change-rows([#short(faces), at equal time (N3)], "N3"),
    humidity-rows(main),
    if stations == none { () } else { humidity-rows(stations) },
  )),
  kind: table,
  placement: auto,
  caption: [
    The paired change in SVPAGMU's error from each rival's, with its 95% interval. Below zero SVPAGMU is ahead. The
    margin is #margin("N2") for N2 and N3, and #margin("N6") for N6.
  ],
) <changes>

#plot("nmf_fig5", width: 88%)

#figure(
  {
    let by-margin(id, from: main) = findings(id, "The verdict at a margin", from: from)
    let line(id, what, from: main) = ([#id, #what], ..by-margin(id, from: from).map(each => each.value))
    ruled((auto, 1fr, 1fr, 1fr), ("Claim", ..by-margin("N2").map(each => "Margin of " + each.what.split(" ").last())), (
      line("N2", "the lead on faces"),
      line("N3", "the same at equal time"),
      line("N4", "a larger rank fits better"),
      line("N6", "the lead on " + short(humidity)),
      if stations == none { () } else { line("N6", "the lead on real stations", from: stations) },
      line("N10", "the gain is due to the switch"),
    ))
  },
  kind: table,
  placement: auto,
  caption: [The verdicts at three margins for the change of error.],
) <margins>

== Does a gain come from switching θ?

// N10 has three findings for each reading and data set: against the parent, the same step, and the best fixed θ.
#let controls = range(3).map(position => findings("N10", "Error against").chunks(3).map(part => part.at(position)))

The authors credit their gain to the adjustment of $theta$. By @step a smaller $theta$ is also a longer step, so we set
each reading against three controls on both data sets (@nmf_theta). It beats the method that it is built on in
#having("wins", controls.at(0)) cases. It beats that method at the same effective step in #having("wins", controls.at(1)),
and the best fixed $theta$ in #having("wins", controls.at(2)).
#given((controls.at(1) + controls.at(2)).all(each => each.result != "wins"))[
  So whatever the switch gains can be had without it, by a longer step.
]
#let shares = claim("N10").remarks.map(remark => remark.match(regex("(\d+)% of the steps"))).filter(each => each != none)
#given(shares != () and shares.all(each => calc.abs(int(each.captures.first()) - 50) >= 45))[
  The tuner agrees: in each case it chose an $epsilon$ with which nearly all steps take the same $theta$.
]

#plot("nmf_theta", width: 88%)

== The choices that the paper leaves open <choices>

#let cells = rows("nmf_sensitivity")
#let single = cells.filter(cell => cell.setting == "Batches of 1")
#let shortened = cells.filter(cell => cell.setting.starts-with("Batches of 1,"))
#let failing(cells) = so-many(cells.filter(cell => cell.outcome == "unstable").len(), cells.len())
#let face-errors(choice) = column(cells.filter(cell => cell.role == "faces" and cell.choice == choice), "error")

The comparison rests on a budget, a batch size and a number of updates of $h$ that we had to choose. @nmf_sensitivity
changes them one at a time, without tuning again. Its rows share their seeds and most of their settings, so they should
be read as a map and not counted as votes. With the source's single column in a step, #failing(single) pairs of a method and
a data set are unstable. #given(shortened != ())[
  That is largely a matter of the step. With $alpha$ divided by the former batch size, which we tried on the smallest data
  set, we see a failure in #failing(shortened) methods.
]
#if face-errors("main") != () and face-errors("h_repeats") != () [
  #let lowest = calc.min(..face-errors("main"))
  #let spread = 100 * (calc.max(..face-errors("main")) / lowest - 1)
  #let gain = 100 * (1 - calc.min(..face-errors("h_repeats")) / lowest)
  #given(gain > spread)[
    The number of updates of $h$ matters more than the method. On the faces, repeating them lowers the best error by
    #percent(gain), whereas the five methods span #percent(spread).
  ]
]
#let draws = claim("N2").remarks.map(remark => remark.match(regex("(\d+) of (\d+) settings drawn"))).filter(each => each != none)
#if draws != () [
  We also drew settings of both readings at random from the tuner's ranges. On the faces,
  #so-many(..range(2).map(position => draws.map(each => int(each.captures.at(position))).sum())) beat all three tuned
  rivals by the margin.
]

#plot("nmf_sensitivity", width: 96%)

== The other claims

The paper describes an objective that oscillates less and less (N5). Once the first descent is left out, the swing from
step to step in the last fifth of a run is #estimate("N5", "Late swing") that in the second fifth. Our tuning prefers
steady settings, so this is in part a verdict on the tuner. The paper also finds SAGMU the slowest of the four (N8), which
depends on how it is coded. With running sums of its table, as we keep them, it is the slowest at
#having("wins", findings("N8", "against SAGMU, at")) ranks, and if it adds up the table in every step, at
#having("wins", findings("N8", "sums afresh")). The time of an inner step grows with $M$, $K$ and $N$ to the powers
#listed(("M", "K", "N").map(size => estimate("N11", "Exponent of " + size))), where the paper's bound allows 2, 2 and 1 (N11).
On convex problems, where the weight $theta$ comes from, SVAG with a tuned $theta$ wins
#having("wins", findings("S2", "Gap over")) comparisons with SGD, SVRG, SAG and SAGA (S2).
#if not authors-data [The errors that the paper prints cannot be checked without its data (N7 and N9).]
