"""A forest of extremely randomized trees that finds the rows most similar to a query.

The trees split rows so that a target varies little within a leaf. A forecast is
then the empirical distribution of the rows in the query's leaves, as in a
quantile regression forest. Each tree has one root for each group of rows, and
grows one level at a time, for all of its nodes at once.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

TREE_COUNT = 24
NEIGHBORS_PER_TREE = 20
CANDIDATE_SPLIT_COUNT = 12
MIN_LEAF_SIZE = 3
MAX_DEPTH = 24
MAX_ROWS_PER_TREE = 15_000
SAMPLE_FRACTION = 0.5
LEAF = -1


@attrs.frozen(eq=False)
class FeatureTable:
    """Rows of features, each with the index of its root."""

    values: Array
    roots: Array
    #: For each column, whether it is split by equality and not by order.
    is_categorical: Array

    def select(self, rows: Array | slice) -> FeatureTable:
        return FeatureTable(self.values[rows], self.roots[rows], self.is_categorical)

    def test_splits(self, rows: Array, columns: Array, thresholds: Array) -> Array:
        """Return whether each row goes to the second child of its split."""
        values = self.values.take(rows * self.values.shape[1] + columns)
        is_categorical = self.is_categorical[columns]
        sides: Array = np.where(is_categorical, values == thresholds, values <= thresholds)
        return sides


@attrs.frozen(eq=False)
class _Nodes:
    """The splits of one or more trees. The two children of a node are adjacent."""

    columns: Array
    thresholds: Array
    first_children: Array

    def find_leaves(self, table: FeatureTable, rows: Array, roots: Array) -> Array:
        """Return the leaf that each of `rows` reaches from its node in `roots`."""
        nodes = roots.copy()
        active = np.flatnonzero(self.first_children[nodes] != LEAF)
        while len(active):
            parents = nodes[active]
            sides = table.test_splits(rows[active], self.columns[parents], self.thresholds[parents])
            nodes[active] = self.first_children[parents] + sides
            active = active[self.first_children[nodes[active]] != LEAF]
        return nodes


@attrs.frozen(eq=False)
class Forest:
    """The result of `fit_forest`."""

    _nodes: _Nodes
    _tree_offsets: Array
    #: The training rows of all leaves, in the order of their nodes.
    _members: Array
    _cumulative_weights: Array
    #: The cumulative weight before each node, and after the last.
    _weight_bounds: Array

    def find_neighbors(self, table: FeatureTable) -> Array:
        """Return an equally weighted sample of similar training rows for each row of `table`."""
        row_count = len(table.roots)
        roots = (table.roots[:, None] + self._tree_offsets).ravel()
        leaves = self._nodes.find_leaves(table, np.arange(row_count).repeat(TREE_COUNT), roots)
        leaves = leaves.reshape(row_count, 1, TREE_COUNT)
        # The trees interleave their evenly spaced levels, so no random number is needed.
        sample_size = NEIGHBORS_PER_TREE * TREE_COUNT
        levels = ((np.arange(sample_size) + 0.5) / sample_size).reshape(-1, TREE_COUNT)
        lower, upper = self._weight_bounds[leaves], self._weight_bounds[leaves + 1]
        indices = np.searchsorted(self._cumulative_weights, lower + levels * (upper - lower))
        neighbors: Array = self._members[indices]
        return neighbors.reshape(row_count, sample_size)


def fit_forest(
    table: FeatureTable,
    draw_targets: Callable[[np.random.Generator], Array],
    *,
    sequence_indices: Array,
    weights: Array,
    member_order: Array,
    column_probabilities: Array,
) -> Forest:
    """Grow a forest, with a fixed seed.

    Args:
        table: The training rows. Only roots that have a row can be queried.
        draw_targets: Returns each row's target for one tree.
        sequence_indices: Rows of one sequence are correlated, so they are sampled together.
        weights: The positive weight of each row in its leaves.
        member_order: A permutation of the rows, along which a leaf's sample is stratified.
        column_probabilities: How often each column is tried for a split.
    """
    generator = np.random.default_rng(0)
    fraction = min(SAMPLE_FRACTION, MAX_ROWS_PER_TREE / len(weights))
    trees, members, leaf_weights = [], [], []
    for _ in range(TREE_COUNT):
        is_sampled = generator.random(sequence_indices.max() + 1) < fraction
        rows = np.flatnonzero(is_sampled[sequence_indices])
        tree = _grow_tree(table, rows, draw_targets(generator), column_probabilities, generator)
        leaves = tree.find_leaves(table, member_order, table.roots[member_order])
        trees.append(tree)
        members.append(member_order[np.argsort(leaves, kind="stable")].astype(np.int32))
        leaf_weights.append(np.bincount(leaves, weights[member_order], len(tree.columns)))
    offsets = np.cumsum([0] + [len(tree.columns) for tree in trees[:-1]])
    all_members = np.concatenate(members)
    weight_bounds = np.concatenate([[0.0], *leaf_weights]).cumsum()
    nodes = _concatenate_trees(trees, offsets)
    return Forest(nodes, offsets, all_members, weights[all_members].cumsum(), weight_bounds)


def _concatenate_trees(trees: list[_Nodes], offsets: Array) -> _Nodes:
    first_children = [
        np.where(tree.first_children == LEAF, LEAF, tree.first_children + offset)
        for tree, offset in zip(trees, offsets, strict=True)
    ]
    return _Nodes(
        np.concatenate([tree.columns for tree in trees]),
        np.concatenate([tree.thresholds for tree in trees]),
        np.concatenate(first_children),
    )


def _grow_tree(
    table: FeatureTable,
    rows: Array,
    targets: Array,
    column_probabilities: Array,
    generator: np.random.Generator,
) -> _Nodes:
    nodes, node_count = table.roots[rows], int(table.roots.max()) + 1
    levels: list[tuple[Array, Array, Array]] = []
    next_level_start = 0
    min_gain = 1e-18 * np.square(targets[rows]).max(initial=0.0)  # above rounding errors
    while node_count:
        order = np.argsort(nodes, kind="stable")
        rows, nodes = rows[order], nodes[order]
        shape = (CANDIDATE_SPLIT_COUNT, node_count)
        candidates = generator.choice(len(column_probabilities), shape, p=column_probabilities)
        columns, thresholds, gains = _select_splits(
            table, rows, nodes, targets[rows], candidates, generator
        )
        is_split = (gains > min_gain) & (len(levels) < MAX_DEPTH)
        child_indices = 2 * (np.cumsum(is_split) - 1)
        next_level_start += node_count
        first_children = np.where(is_split, next_level_start + child_indices, LEAF)
        levels.append((columns, thresholds, first_children))
        rows, nodes = rows[is_split[nodes]], nodes[is_split[nodes]]
        nodes = child_indices[nodes] + table.test_splits(rows, columns[nodes], thresholds[nodes])
        node_count = 2 * int(is_split.sum())
    return _Nodes(*map(np.concatenate, zip(*levels, strict=True)))


def _select_splits(
    table: FeatureTable,
    rows: Array,
    nodes: Array,
    targets: Array,
    candidate_columns: Array,
    generator: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """Return the column, threshold and variance reduction of each node's best candidate.

    `rows` is sorted by `nodes`. A candidate's threshold is the value in a random row of its node.
    """
    node_count = candidate_columns.shape[1]
    thresholds = np.zeros(candidate_columns.shape, np.float32)
    gains = np.zeros(candidate_columns.shape)
    sizes = np.bincount(nodes, minlength=node_count)
    starts = sizes.cumsum() - sizes
    residuals = targets - (np.bincount(nodes, targets, node_count) / np.maximum(sizes, 1))[nodes]
    for index, columns in enumerate(candidate_columns if len(rows) else ()):
        offsets = (generator.random(node_count) * sizes).astype(int)
        thresholds[index] = table.values[rows.take(starts + offsets, mode="clip"), columns]
        sides = table.test_splits(rows, columns[nodes], thresholds[index][nodes])
        side_sizes = np.bincount(nodes, sides, node_count)
        side_sums = np.bincount(nodes, sides * residuals, node_count)
        is_valid = np.minimum(side_sizes, sizes - side_sizes) >= MIN_LEAF_SIZE
        size_products = np.maximum(side_sizes * (sizes - side_sizes), 1)
        gains[index] = is_valid * side_sums**2 * sizes / size_products
    best = gains.argmax(axis=0), np.arange(node_count)
    return candidate_columns[best], thresholds[best], gains[best]
