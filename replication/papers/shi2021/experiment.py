"""The runs that the NMF notebooks have in common."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from replication.experiments.analysis.statistics import bands
from replication.experiments.paper.experiment import Experiment
from replication.experiments.paper.options import Options
from replication.experiments.rank_choice import spectrum
from replication.papers.shi2021 import FOLDER, rivals, tuning
from replication.papers.shi2021.tasks import SUMMING, Reading, StochasticSolver, SummingSAGMU, fit, switching

LARGEST_RANK = 50


class NMFExperiment(Experiment):
    """An experiment of this paper, with its tuned solvers at hand. A role is "faces" or "humidity"."""

    def __init__(self, name: str, paper: Path = FOLDER, options: Options | None = None) -> None:
        super().__init__(name, paper, options)
        self.epochs = self.size(tuning.EPOCHS, 5)

    def solvers(self, role: str, rank: int) -> dict[str, StochasticSolver]:
        """The tuned solvers by name."""
        entries = self.tuned(role, rank)
        return {name: tuning.best_solver(entries, name) for name in tuning.KINDS}

    def floor(self, role: str) -> np.ndarray:
        """The truncated SVD's error, by rank."""
        return self.grid(spectrum, data=self.data(role), rank=LARGEST_RANK, columns=()).floor[0]

    def fits(
        self, role: str, rank: int | list[int], solvers: Mapping[str, object], timed: bool = False, **arguments: object
    ) -> pd.DataFrame:
        """NMF runs from shared starts, with the SVD floor of their rank."""
        setting = {"epochs": self.epochs, "seed": self.seeds} | arguments
        runs = self.grid(fit, timed, data=self.data(role), solver=solvers, rank=rank, **setting)
        return runs.assign(floor=self.floor(role)[runs["rank"]])

    def compare_solvers(self, role: str) -> pd.DataFrame:
        """Timed runs of the tuned solvers at the paper's ranks. SVPAGMU is there in both of our readings.

        On humidity, where the paper ranks the times, SAGMU is there in a second coding too.
        """
        specs, data = [], self.data(role)
        tuned = {rank: self.solvers(role, rank) for rank in tuning.RANKS[role]}
        for rank, solvers in tuned.items():
            if role == "humidity":
                solvers[SUMMING] = SummingSAGMU(**asdict(solvers["SAGMU"]))
            specs += self.specs(fit, solver=solvers, rank=rank, data=data, epochs=self.epochs, seed=self.seeds)
        runs = self.run(specs, timed=True)
        edges = [tuning.edges(tuned[run.rank][run.solver]) for run in runs.itertuples()]
        return runs.assign(floor=self.floor(role)[runs["rank"]], edges=edges)

    def curves(self, runs: pd.DataFrame) -> pd.DataFrame:
        """The table behind Figs. 2, 5 and 6. The changes from SMU's error leave out the first descent."""
        return pd.concat(
            bands(own, ["rank", "solver"], "error", "seconds", "floor").merge(
                rivals.against_smu(own, self.epochs // 5), how="left"
            )
            for _, own in runs.groupby("rank")
        )

    def switching(self, role: str, rank: int) -> pd.DataFrame:
        """For each reading of SVPAGMU, by name, what its switch does in a run from a tuning seed."""
        solvers = {name: solver for name, solver in self.solvers(role, rank).items() if isinstance(solver, Reading)}
        setting = {"data": self.data(role), "rank": rank, "epochs": self.epochs, "seed": tuning.SEEDS[0]}
        return self.grid(switching, timed=False, solver=solvers, **setting).set_index("solver")
