#import "quoting.typ": *

= When does sampling pay? <scale>

The case for a stochastic method is large data, yet Shi and Bai's matrices have a few hundred columns. We cut small
patches out of the faces, so that the number of columns can grow while their kind stays the same. Each stochastic method
is tuned over all its settings at the smallest size. As the size grows we tune its batch and its step again, up to
100,000 columns, and allow at most 1000 steps in an epoch. Beside them we run Lee and Seung's update (MU), its accelerated
form @gillis2012, online NMF @mairal2010, extrapolated HALS, and our default solver `auto`, which is that HALS begun on
growing samples of the columns.

#if own == none { absent("step-and-scale") } else [
  #let (least, most) = (sizes.first(), sizes.last())
  #let error(solver, ..measure) = fixed(scale-error(solver, most, ..measure), 3)
  #let in-time = (measure: "seconds_error")
  #let overtaking = sizes.find(size => best-stochastic(size, ..in-time) < scale-error("MU", size, ..in-time))

  *By passes* (@nmf_scale), the best stochastic update ends at #fixed(best-stochastic(least), 3) with #grouped(least)
  columns and at #fixed(best-stochastic(most), 3) with #grouped(most), where MU ends at #error("MU").
  #given(sizes.all(size => scale-error("accelerated MU", size) < best-stochastic(size)))[
    That looks like a case for sampling, but accelerated MU, which samples nothing, is lower still at every size, and ends
    at #error("accelerated MU"). What the two have in common is that they repeat the update of $h$. More columns buy more steps
    in $W$, but each column's coefficients must still be fitted by a slow rule, and that sets the error.
  ]
  #given(calc.max(scale-error("online", most), scale-error("auto", most)) < scale-error("HALS", most))[
    Sampling does pay in the two methods that fit those coefficients well. At the largest size online NMF reaches
    #error("online") and `auto` #error("auto"), against #error("HALS") for HALS on all the columns.
  ]

  *By time*, on one thread of #own.manifest.cpu, #if overtaking == none [no stochastic update overtakes MU.] else [
    the best stochastic update first overtakes MU at #grouped(overtaking) columns.
  ]
  #given(auto-leads-in-time)[
    None comes near `auto`, which ends at #error("auto", ..in-time) on the largest matrix. Settings that were tuned for passes
    are a handicap here, but not the reason: after all their passes, however long those take, the stochastic updates are
    still above what `auto` reaches in the allotted time.
  ]

  #plot("nmf_scale", from: own, width: 92%)

  #let cells = own-rows("nmf_breakdown").filter(cell => int(cell.batch_size) > 1)
  #let failing(solver) = {
    let own-cells = cells.filter(cell => cell.solver == solver)
    so-many(own-cells.filter(cell => cell.outcome == "unstable").len(), own-cells.len())
  }

  At their default step the stochastic methods get worse as the columns grow and the batch does not, until they diverge
  (@nmf_breakdown). The obvious suspect is a snapshot that ages over many steps. But SMU has no snapshot, and it breaks
  down in the same corner of the map. The cause is that $W H$ does not change when a column of $W$ grows and its row of $H$
  shrinks. Nothing holds those lengths, so they wander a little in each step, and coefficients that were stored early in an
  epoch come to belong to another $W$. As a test we restore the lengths after every step. With more than one column in a
  batch, SVRMU is unstable in #failing("SVRMU") cells, and with fixed lengths in #failing("Fixed lengths").

  #plot("nmf_breakdown", from: own, width: 92%)
]
