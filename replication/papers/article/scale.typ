#import "quoting.typ": *

= When does sampling pay? <scale>

The case for a stochastic method is large data, yet Shi and Bai's matrices have a few hundred columns. We cut small
patches out of the faces, so that the number of columns can grow while their kind stays the same. Each stochastic method
is tuned again at each size, over its batch size too. Beside them we run Lee and Seung's update (MU), its accelerated
form @gillis2012, online NMF @mairal2010, extrapolated HALS, and our default solver `auto`, which is that HALS begun on
growing samples of the columns.

#if own == none { absent("step-and-scale") } else [
  #plot("nmf_scale", from: own)
  #plot("nmf_breakdown", from: own)
]
