"""A claim is a rule that turns the table of runs into findings. It is reproduced if all of them hold."""

from replication.experiments import claim, lower


@claim("My model clusters better than plain NMF.")
def c1(runs):
    """On each problem, the 95% interval of the paired change puts NMF's NMI below mine."""
    findings = []
    for problem, own in runs.groupby("problem", sort=False):
        nmi = own.pivot(index="seed", columns="label", values="nmi")
        findings.append(lower(f"NMF against mine on {problem}", nmi["nmf"], nmi["mine"]))
    return findings
