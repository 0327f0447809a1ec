"""How much each label says about each other one."""

import numpy as np

from mlc.core import Problem


def mutual_information(problem: Problem) -> np.ndarray:
    """In nats, for every pair of targets, over the rows that have both."""
    sizes = np.array([len(column.values) for column in problem.targets.columns])
    starts, owner = np.cumsum(sizes) - sizes, np.repeat(np.arange(len(sizes)), sizes)
    marks = problem.Y[:, owner] == np.arange(len(owner)) - starts[owner]
    joint = marks.T @ (marks * problem.weights[:, None])
    margins = np.add.reduceat(joint, starts, axis=1)
    totals = np.add.reduceat(margins, starts)
    expected = margins[:, owner] * margins[:, owner].T
    lift = np.divide(
        joint * totals[np.ix_(owner, owner)], expected, out=np.ones(joint.shape), where=joint > 0
    )
    sums = np.add.reduceat(np.add.reduceat(joint * np.log(lift), starts, axis=1), starts)
    # Rounded, so that equally dependent pairs tie whatever the order of the sums.
    return np.divide(sums, totals, out=np.zeros(sums.shape), where=totals > 0).round(12)
