#import "quoting.typ": *

= When does sampling pay? <scale>

The case for a stochastic method is large data, yet Shi and Bai's matrices have a few hundred columns. We cut small
patches out of the faces, so that the number of columns can grow while their kind stays the same. Each stochastic method
is tuned over all its settings at the smallest size. As the size grows we tune its batch and its step again, up to
100,000 columns, and allow at most 1000 steps in an epoch. Beside them we run Lee and Seung's update (MU), its accelerated
form @gillis2012, online NMF @mairal2010, extrapolated HALS, and our default solver `auto`, which is that HALS begun on
growing samples of the columns.

#if own == none { absent("step-and-scale") } else [
  #plot("nmf_scale", from: own)
  #plot("nmf_breakdown", from: own)
]
