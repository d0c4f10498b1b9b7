#import "quoting.typ": *

= The update for quadratic programs <quadratic>

Sha et al. @sha2007 minimise a convex $F(x) = 1/2 x^top A x + b^top x$ over $x >= 0$. With $A^+$ and $A^-$ the positive
and negative parts of $A$, their update is
$ x_i <- x_i (-b_i + sqrt(b_i^2 + 4 (A^+ x)_i (A^- x)_i)) / (2 (A^+ x)_i). $
We know it through a blog post in Chinese @post, which reports their theorems, shows one unseeded experiment and adds remarks of its
own. The problems here are synthetic, and the sweeps are ours.

Of #finding("Q1", "without a rise").what.split(", of ").last() problems of the post's kind, #estimate("Q1", "without a rise")
never see $F$ rise (Q1), and #estimate("Q2", "arrives") come within a relative gap of $10^(-6)$ of the exact optimum (Q2).
That takes #estimate("Q2", "Steps") steps in the geometric mean. After the 100 steps that the post shows, the gap is still
#estimate("Q2", "Relative gap").

#let steps(matrix, gap) = findings("Q5", "Steps of MU", matrix, "to " + gap)
#let ratios(matrix, gap) = listed(steps(matrix, gap).map(each => signed(each.value).split(regex(" \[|; ")).first()))
#let orders = steps("nonnegative", "0.01").map(each => each.what.match(regex("n = (\d+)")).captures.first())
#let (rough, fine) = ("0.01", "1e-06").map(gap => steps("nonnegative", gap).first().estimate)
#let all-missed = steps("nonnegative", "1e-06").last().value.contains(regex("^1× \[1×, 1×\]; runs that missed"))

The post, and not the paper, says that multiplicative updates are far quicker than additive ones when the solution is
sparse (Q5). The answer depends on the accuracy that is asked (@qp_accuracy). For a nonnegative $A$ of the orders
#listed(orders), the update needs #ratios("nonnegative", "0.01") the steps of a tuned projected gradient to reach a gap of
$10^(-2)$. To reach $10^(-6)$ at the smaller order it needs #estimate("Q5", "Steps of MU", "nonnegative", "to 1e-06") as many,
where a run that misses counts as the limit of steps.
#given(all-missed)[At the larger order neither method gets that far.]
#given(none not in (rough, fine) and rough < 1 and fine > 1)[So the update is quicker to the first digits, and not to the rest.]
If $A$ has entries of both signs, the ratios are #ratios("mixed signs", "0.01") already at the rough gap.

#plot("qp_accuracy", width: 88%)

The post also saw the cost move erratically when $A$ was nonnegative but not semidefinite (Q7). We see $F$ rise in
#value("Q7", "F rises") of such problems. #claim("Q7").remarks.join(" ")
