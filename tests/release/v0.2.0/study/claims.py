"""A claim is a rule that turns the table of runs into findings. It is reproduced if all of them hold."""

from replication.experiments import claim, lower


@claim("After the same number of epochs, my solver's error is lower than that of the multiplicative update.")
def c1(runs):
    """On each problem, the 95% interval of the paired change in error lies below zero."""
    findings = []
    for problem, own in runs[runs.budget == "epochs"].groupby("problem"):
        errors = own.pivot(index="seed", columns="label", values="error")
        findings.append(lower(f"Against mu on {problem}", errors["mine"], errors["mu"]))
    return findings
