// The article holds no result. Its numbers and verdicts come from the runs, and `given` guards each sentence that
// interprets them. The sections that report results have files of their own.
#import "quoting.typ": *

#show: article.with(
  title: "What variance reduction and sampling buy in multiplicative updates: a replication",
  abstract: [
    Stochastic multiplicative updates promise to make nonnegative matrix factorization (NMF) cheap on large data, and
    variance reduction promises to make them accurate. We implement four such methods and compare them from shared
    starts. All four take the same kind of step, whose effective length is $alpha \/ (2 c + 1)$, where
    $alpha$ is the nominal step and $c$ is the weight of the variance-reducing terms.
    #if own != none [
      Up to an effective step of #short-step, the stable runs of the variance-reduced methods end within
      #percent(largest-gap) of the plain one on three data sets. What variance reduction buys is the use of a longer step.
      #given(auto-leads-in-time)[
        From #grouped(sizes.first()) to #grouped(sizes.last()) columns, none of the four matches a coordinate method
        in equal time.
      ]
    ]
    #if printed != () [
      Our code gives #having("holds", printed) numbers that two other NMF packages print to every digit.
    ]
    We also test the claims made for Shi and Bai's SVPAGMU, which we had to reconstruct, and for the update of Sha, Lin,
    Saul and Lee for nonnegative quadratic programs. One command repeats the runs and rebuilds this article.
  ],
)

= Introduction

A multiplicative update keeps a variable nonnegative by multiplying it by a positive factor. It needs no projection and,
in its original form, no step size. That simplicity made Lee and Seung's rule @lee2001 the textbook method for NMF,
although it is slow. To speed it up on large matrices, Kasai @kasai2018svrmu @kasai2018sagmu updated the basis from a
few columns at a time, and damped the resulting noise by variance reduction. Shi and Bai @shi2021 added a weight on the
noisy terms, which their method SVPAGMU switches during the run, and reported that it beats Kasai's three.

We set out to repeat that comparison, and found that its outcome moves with the tuning. So we ask two questions that lie
beneath it. Does variance reduction do anything here but change the length of the step (@step)? And at what size of
data does sampling begin to pay (@scale)? Since a replication is only as good as its code, we then check ours against
numbers that others have printed (@published). With those answers in hand we return to the claims of Shi and Bai
(@contest), and to those made for the multiplicative update of Sha et al. @sha2007 for quadratic programs (@quadratic).

= Related work

NMF goes back to Paatero and Tapper @paatero1994 and to Lee and Seung @lee1999. Most later solvers keep the alternation
between the two factors and change how each half is solved: by projected gradients @lin2007, by exact pivoting @kim2011,
by ADMM @huang2016, or one component at a time, as in HALS @cichocki2009. Gillis and Glineur @gillis2012 showed that
repeating a half-step while its matrix products are at hand speeds up both HALS and the multiplicative update. Ang and
Gillis @ang2019 added extrapolation. These methods read all the data in every iteration.

Stochastic approximation @robbins1951 reads a sample. Its noise can be reduced by correcting each sampled gradient with
an older one, which SVRG @johnson2013 takes from a snapshot, and SAG @schmidt2017 and SAGA @defazio2014 from a table.
SVAG @morin2019 joins the last two by a weight $theta$ on the correction. The methods that we study carry these ideas
over to NMF. The guarantees do not come along, since NMF is not convex and the gradient that is stored for a column
depends on coefficients that keep changing. Online NMF @mairal2010 samples in another way: it sums up what the columns
have shown so far, and minimises the surrogate that those sums define.

= Methods

NMF minimises $norm(V - W H)_F$ over $W, H >= 0$, where $V$ is $M times N$ and $W$ has $K$ columns. We report that
norm over $norm(V)_F$. A stochastic step takes a batch $v$ of $b$ columns, updates their coefficients $h$ by Lee and
Seung's rule, and forms $p = W h h^top$ and $m = v h^top$. Then, with entrywise product and quotient,
$ W <- W ⊙ (1 - alpha + alpha P ⊘ Q), $
where $Q - P$ estimates the gradient, and $alpha$ is multiplied by $rho$ after each epoch. The methods differ only in
$P$ and $Q$ (@estimates).

#figure(
  ruled((auto, auto, auto), ("Method", $P$, $Q$), (
    ("SMU", $m$, $p$),
    ("SVRMU", $(m + tilde(p)) \/ b + V tilde(H)^top \/ N$, $(p + tilde(m)) \/ b + tilde(W) tilde(H) tilde(H)^top \/ N$),
    ("SAGMU", $(m + p_j) \/ b + sum_l m_l \/ N$, $(p + m_j) \/ b + sum_l p_l \/ N$),
    (
      "SVPAGMU, snapshot reading",
      $c (m + tilde(p)) \/ b + V tilde(H)^top \/ N$,
      $c (p + tilde(m)) \/ b + tilde(W) tilde(H) tilde(H)^top \/ N$,
    ),
    ("SVPAGMU, table reading", $c (m + p_j) \/ b + sum_l m_l \/ N$, $c (p + m_j) \/ b + sum_l p_l \/ N$),
  )),
  kind: table,
  caption: [
    The stochastic methods. A tilde marks the snapshot taken as the epoch starts. A subscript marks a table that holds
    each batch's last terms; $j$ is the present batch. The first three rows are Kasai's, and the last two are inferred.
  ],
) <estimates>

== The reconstruction of SVPAGMU

Our copy of Shi and Bai's paper has lost equations (6)–(15), much of its algorithm and its parameters, and we found
neither a fuller copy nor code. The text does state an outer loop with a snapshot, that $h$ is updated first, that
$rho < 1$, and that $theta$ is $theta_max$ if the sampled gradient $g_1$ and its value at the snapshot $g_2$ are within
$epsilon$ of each other, and $theta_min$ otherwise. We weight the sampled terms by $c = theta \/ N$, as SVAG does, and
make the test relative, $norm(g_1 - g_2) < epsilon norm(g_2)$. The _snapshot reading_ follows the paper's outer loop, and
is SVRMU at $c = 1$. The _table reading_ keeps SVAG's table, and is SAGMU at $c = 1$.

We depart from the source in one respect. It samples a single column in each step, and we take batches, because with
one column our version of every method fails at the step that suits a batch (@choices). Our own experiments also allow
$alpha > 1$, with the factor clipped so that $W$ stays positive. The tests of the paper's claims keep to $alpha <= 1$.

== How methods are compared

Within a seed all methods share the start, and tuning uses other seeds than those that we report. An epoch visits each
column once. Errors are taken at the stored $H$, whose columns are up to an epoch old.

Each comparison states a margin, the smallest difference that matters. A method _wins_ or _loses_ if the whole 95%
interval of its paired change lies beyond the margin, is _equivalent_ if the interval lies within it, and is otherwise
_inconclusive_. A comparison is _unstable_ if a run failed or ended over #relapse% above its own best error, so that no
failure hides in a mean. Intervals, in brackets, are Student's on paired logarithms, or Clopper and Pearson's for shares.
They are not adjusted for multiple comparisons. Our figures have letters, so that a figure's number is always that of its
counterpart in @shi2021.

#include "step.typ"
#include "scale.typ"
#include "published.typ"
#include "contest.typ"
#include "quadratic.typ"

= Discussion

Two methods with the same $alpha$ do not take the same step. A comparison that caps $alpha$ at 1, as the multiplicative
form invites, allows SMU an effective step of 1 and its variance-reduced relatives a third of that. A new method that
shrinks the denominator then looks like progress, because it takes some of that handicap back. We suggest that work on
these methods should report the effective step, tune every baseline over it, and set an ablation against its parent at
the same step. It should also include a baseline that is not multiplicative, and state the number of updates of $h$.

The study has these limits.

- *SVPAGMU is our reconstruction.* A verdict against it does not show that the authors' program behaves alike. The
  batch size, the budget on faces and the rank there are our choices too.
- *The data are few.* #if not authors-data [The humidity is a stand-in, since the authors' records may not be passed on.]
  The large matrices are overlapping patches of one set of faces, so they are very redundant, which favours sampling.
  We study the squared error alone.
- *Tuning is a local search.* It ends when no neighbouring setting is better, and it cannot rule out a better one far away.
  #for (title, facts) in main.manifest.data {
    if "borrowed" in facts [The methods were not tuned on #short(title), and borrow their settings from #facts.tuned_on. ]
  }
- *Times* are those of our code on one thread of #main.manifest.cpu, and not of the authors' MATLAB. The stochastic
  methods are written in NumPy, whereas our HALS has compiled kernels. A count of passes is free of that difference.
  #if main.figures.values().any(figure => figure.warning != none) [
    In this run the times are unreliable, since runs competed for the machine or ran on several.
  ]
- *The study was not registered beforehand.* The rules and margins were revised after earlier runs had been seen.

= Conclusion

The stochastic multiplicative updates are one family, and the effective step $alpha \/ (2 c + 1)$ is its main parameter.
#if own != none [
  At short steps its members can hardly be told apart, and variance reduction matters where the step is long enough for
  noise to set the error. #given(auto-leads-in-time)[
    A reader who has a matrix to factorise is better served by extrapolated HALS, begun on a sample of the columns.
  ]
]
A ranking within the family should not be cited without its steps, its batch size and its budget.

*Code and data.* In the software @replication, the command under the title repeats the runs and rebuilds this article, and
`replicate verify` checks every number that does not rest on the clock. The longer studies have commands of their own,
and the article reads their committed tables.
#for (title, facts) in main.manifest.data [The source of #short(title) is: #facts.credit. ]

#include "appendix.typ"
