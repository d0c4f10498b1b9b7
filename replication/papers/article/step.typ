#import "quoting.typ": *

= Is variance reduction only a change of step? <step>

The update can be written as $W <- W - alpha W ⊙ (Q - P) ⊘ Q$. Near a good fit $v approx W h$, and so each of the terms
$p \/ b$, $m \/ b$ and their full means is close to $D = W H H^top \/ N$. In the numerator $Q - P$ these terms cancel
and leave an estimate of the gradient, but in the denominator they add up. SMU has one of them there. The other methods
have two with the weight $c$ and one with the weight 1, so that $Q approx (2 c + 1) D$ and
$ W <- W - eta (W ⊘ D) ⊙ (Q - P), quad eta = alpha / (2 c + 1). $
Here $W ⊘ D$ is Lee and Seung's step, and we call $eta$ the _effective step_. It is $alpha$ for SMU, $alpha \/ 3$ for
SVRMU and SAGMU, and lies between the two for SVPAGMU. If the quality of the gradient's estimate mattered, the methods
would still differ at equal $eta$.

#if own == none { absent("step-and-scale") } else [
  #let data = reduced.map(cell => cell.data).dedup()
  #let longest = calc.max(..column(reduced, "step"))
  #let at-longest = reduced.filter(cell => float(cell.step) == longest)
  #let gains = data.map(title => -calc.min(0, ..column(at-longest.filter(cell => cell.data == title), "change")))
  #let lowest(cells, title) = calc.min(..column(cells.filter(cell => cell.data == title), "error"))
  #let plain = own-rows("nmf_step").filter(cell => cell.solver == "SMU")
  #let gains-at-best = data.map(title => 100 * (1 - lowest(reduced, title) / lowest(plain, title)))

  @nmf_step tests this on #listed(data.map(short)), with no tuning. Against $alpha$ the curves fan out, and against
  $eta$ they fall together. Up to $eta = #short-step$, no stable run of a variance-reduced method ends more than
  #percent(largest-gap) from SMU at the same step. #given(gains.all(gain => gain > 0))[
    The curves part at long steps, where SMU's noise sets a floor under its error. At $eta = #longest$ the best of the
    others is ahead of it by #listed(gains.map(percent)) on the three data sets. If SMU too may take its best step, the
    lead shrinks to #listed(gains-at-best.map(percent)). That is what variance reduction is worth here, and it takes an
    $alpha$ above 1 to collect it. Not every method bears such a step: a curve ends where a run became unstable.
  ]

  #plot("nmf_step", from: own)

  #let cells = own-rows("nmf_overshoot")
  #let snapshots = cells.filter(cell => cell.reading == "Snapshot")
  #let predicted = snapshots.filter(cell => (float(cell.predicted_growth) > 1) == (cell.outcome == "unstable"))
  #let table-failures = cells.filter(cell => cell.reading == "Table" and cell.outcome == "unstable")

  A small weight has a price if the old gradients come from a snapshot. The estimate is then, on average,
  $c nabla F(W, h) + (1 - c) nabla F(tilde(W), tilde(H))$. Suppose that $tilde(W)$ is a little too long for $tilde(H)$.
  The fresh term does not see this, since $h$ has just been fitted to $W$. The old term shortens $W$ in each of the
  epoch's $T$ steps, and never learns that it has done enough. To first order the mismatch changes its sign and is
  multiplied by $(1 - c) eta T \/ 2$ in every epoch, so the method should fail once that factor exceeds 1. We found this
  model after a simpler one had been refuted, and therefore tested it at another step and on other seeds. It predicts
  the outcome in #so-many(predicted.len(), snapshots.len()) cells of @nmf_overshoot. The table reading, which replaces
  its old gradients one by one, fails in #so-many(table-failures.len(), cells.len() - snapshots.len()).

  #plot("nmf_overshoot", from: own, width: 88%)
]
