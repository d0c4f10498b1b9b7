#import "runs.typ": *
#show: article.with(title: "Heron's square roots", abstract: [The claims are #tally(("H1", "H2")).])

= Results

Heron's claim @heron is #verdict("H1"), as @errors and @H1 show. #claim("H2").claim

#plot("errors")
#evidence("H1")
#if further("elsewhere") != none [Elsewhere it is #verdict("H1", from: further("elsewhere")).]
