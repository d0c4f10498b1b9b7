#import "quoting.typ": *

#set heading(numbering: none)
#show figure.where(kind: table): set block(breakable: true)

= Appendix: the claims and their sources

@verdicts lists each claim in our words. A claim is reproduced if all its tests support it, and partly reproduced if some
do, although “better than all three” is false once one rival is ahead or equivalent. The gallery beside this article gives
each rule with its evidence.

#let kinds = (
  "Stated by the source, and open to failure": ("Q5", "Q7", "S2", "N5", "N6", "N7", "N8", "N9", "N10"),
  "Inferred by us from the source's figures": ("N2", "N3"),
  "Theorems, identities and textbook facts, which check our code": ("Q1", "Q2", "Q3", "Q4", "Q6", "S1", "N1", "N4", "N11"),
)

#figure(
  ruled((auto, 3fr, 2.8fr, 1.4fr), ("Id", "Claim", "Place in the source", "Verdict"), kinds.pairs().map(((kind, ids)) => (
    table.cell(colspan: 4, emph(kind)),
    ids.map(id => (id, claim(id).claim, claim(id).at("source", default: ""), verdict(id))),
  ))),
  kind: table,
  caption: [The claims. Those with Q are from the post @post, and those with S and N from Shi and Bai @shi2021.],
) <verdicts>

= Appendix: papers of which we hold no text

#let others = (kasai2018: [Kasai @kasai2018svrmu], ang2019: [Ang and Gillis @ang2019], brunet2004: [Brunet et al. @brunet2004])
#let present = others.pairs().filter(((name, _)) => further(name) != none)
#let with-tests(entry) = {
  entry.claim
  for row in entry.rows.filter(row => row.decides) {
    linebreak()
    emph(signed(row.what + ": " + row.value) + if row.result not in ("", "holds") { " (" + row.result + ")" } + ".")
  }
}

We applied the same kind of rule to #listed(others.values()). Each claim's wording is ours, and that paper's gallery gives
its margins and controls, and says where the setting came from.
#for name in others.keys().filter(name => further(name) == none) [#absent(name) ]

#if present != () {
  let section(name, source) = {
    let results = further(name)
    let data = results.claims.values().map(entry => entry.data).flatten().dedup()
    (
      table.cell(colspan: 3)[#strong(source), on #data.join("; ")#if results.manifest.options.quick [; a quick run, not to be cited]],
      results.claims.values().map(entry => (entry.id, with-tests(entry), verdict(entry.id, from: results))),
    )
  }
  figure(
    ruled((auto, 1fr, auto), ("Id", "Claim and evidence", "Verdict"), present.map(pair => section(..pair))),
    kind: table,
    caption: [Verdicts on three further papers, each with the tests that decide it.],
  )
}
