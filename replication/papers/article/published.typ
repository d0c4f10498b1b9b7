#import "quoting.typ": *

= Published numbers <published>

Curves that look alike are weak evidence that two programs do the same thing. A printed number from a seeded run is
strong evidence, since hundreds of iterations must agree for its last digit to come out. We found two such sources, and
rebuilt the random streams of R and MATLAB to follow them. One is the vignette of R's NMF package @gaujoux2010. The other
is the example that goes with the code of Cai et al. @cai2011 for graph-regularised NMF (GNMF), which we know from a third
party's copy.

#if printed == () [#absent("gaujoux2010") So is #raw("figures/cai2011").] else [
  #let (losses, example) = (rows("vignette", from: vignette), rows("cai_example", from: cai))
  #let line(what, cell) = {
    let decimals = cell.published.split(".").last().len()
    (what, cell.published, fixed(float(cell.ours), decimals))
  }
  #let left = losses.map(cell => line([#cell.method, #cell.measure], cell))
  #let right = example.map(cell => line([#cell.method on #cell.data], cell))

  Of these #printed.len() numbers, #printed.filter(each => each.holds).len() come out to every printed digit (@digits).

  #figure(
    ruled((1fr, auto, auto) * 2, ("R's vignette", "Printed", "Ours", "Cai's example, NMI", "Printed", "Ours"), left.zip(right)),
    kind: table,
    placement: auto,
    caption: [Seeded runs of two other packages, and ours. The vignette uses 200 genes of the leukaemia data @golub1999.],
  ) <digits>

  #let averages = rows("cai_tables", from: cai)
  #let of-method(method) = averages.filter(cell => cell.method == method)
  #let matching(cells) = so-many(cells.filter(cell => cell.verdict == "matches").len(), cells.len())
  #let always(method, direction) = of-method(method).all(cell => cell.verdict == direction)

  The tables of Cai et al. are averages over random subsets of the classes, which we cannot draw again, so there we ask
  for agreement within the sampling error. It holds for #matching(averages) averages, and for #matching(of-method("GNMF"))
  that concern GNMF itself. #given(always("NCut", "higher") and always("NMF", "lower"))[
    The misses have a pattern: our plain NMF is below the published one throughout, and scikit-learn's normalised cut
    @pedregosa2011 is above it.
  ]
  Against that baseline GNMF wins #having("wins", findings("G3", "over NCut's", from: cai)) comparisons, and against the
  other three #having("wins", findings("G3", regex("over (k-means|PCA|NMF)'s"), from: cai)).
]
