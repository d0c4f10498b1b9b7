"""What all solvers share: the driver, the solver protocol, statuses, input checks, errors and warnings."""
