"""The compiled loops that grow a tree.

A node owns a run of its rows and a run of their sorted entries (see `SortedColumns`). Splitting it deals both
out to its children in order, so nothing is sorted again. A node's cost is its number of entries.

A tally is the weight behind each counter: a class, or a label's yes and its unknown. The information of a
tally is its entropy in bits times its weight.
"""

from collections import namedtuple
from typing import Any

import numpy as np

from mlc.native import kernel

# How a split is chosen.
C45, RANDOM, STUMP = range(3)
# The integer columns of a node, and its kinds. A two-way split with a third branch sends gaps there.
KIND, FEATURE, FIRST_CHILD, BRANCHES = range(4)
LEAF, CUT, EQUALS, MULTIWAY = range(4)
OUT_OF_ROOM = -1

SMALL = 1e-6  # C4.5's comparisons allow this much
LEAST_GAP = 1e-5  # nor does it cut between values that are closer than this
ROW_MASK = 2**32 - 1
NO_SPLIT = (-1.0, 0.0, 0.0)

Columns = namedtuple("Columns", "entries values column_of first_ranks levels averaged rows")
Rules = namedtuple("Rules", "criterion labels classes min_leaf binary mdl max_depth tries")
# By row: its weight, its counters, and for two classes and whole weights `weight << 32 | weight if yes`.
Rows = namedtuple("Rows", "weights starts counters packed")
# `table` holds x log x, or nothing where weights are not whole. `packed` is 0 where `Rows.packed` is not used.
Node = namedtuple("Node", "size weight information labels table packed total known left rest")


@kernel()
def grow(
    sorted_entries: np.ndarray,
    values: np.ndarray,
    column_of: np.ndarray,
    first_ranks: np.ndarray,
    levels: np.ndarray,
    averaged: np.ndarray,
    weights: np.ndarray,
    starts: np.ndarray,
    counters: np.ndarray,
    table: np.ndarray,
    settings: np.ndarray,
    seed: int,
    nodes: np.ndarray,
    thresholds: np.ndarray,
    frames: np.ndarray,
    items: np.ndarray,
    item_rows: np.ndarray,
    item_weights: np.ndarray,
    by_row: np.ndarray,
    row_weights: np.ndarray,
    local_counters: np.ndarray,
    local_of: np.ndarray,
    tallies: np.ndarray,
    candidates: np.ndarray,
    order: np.ndarray,
    shares: np.ndarray,
    ends: np.ndarray,
) -> int:
    """Fill `nodes` and `thresholds` from the rows of weight above 0, and return the number of nodes."""
    columns = Columns(sorted_entries, values, column_of, first_ranks, levels, averaged, len(weights))
    rules = _rules(settings)
    rows = Rows(row_weights, starts, local_counters, by_row[0])
    branch_of, entries = by_row[1], items[0]
    size = length = 0
    for row in range(len(weights)):
        item_rows[0, size], item_weights[size] = row, weights[row]
        size += weights[row] > 0
    for entry in sorted_entries:
        entries[length] = entry
        length += weights[entry & ROW_MASK] > 0
    _push(frames[0], 0, 0, size, 0, length, 0)
    count = waiting = 1
    while waiting:
        waiting -= 1
        at, row_start, row_stop, start, stop, depth = _pop(frames[waiting])
        members, own = item_rows[0, row_start:row_stop], entries[start:stop]
        nodes[at] = 0
        if depth == rules.max_depth or len(members) == 0:
            continue
        node, mixed = _enter(
            members, item_weights[row_start:row_stop], counters, rows, local_of, tallies, table, rules
        )
        if not mixed or node.weight < 2 * rules.min_leaf - SMALL:
            continue
        if rules.criterion == RANDOM:
            feature, threshold = _choose_at_random(
                own, columns, rows, node, rules, order, seed * 1000003 + at
            )
        else:
            feature, threshold = _choose(own, columns, rows, node, rules, candidates)
        if feature < 0:
            continue
        kind = CUT if levels[feature] == 0 else EQUALS if rules.binary else MULTIWAY
        branches = 3 if rules.criterion == STUMP else levels[feature] if kind == MULTIWAY else 2
        if kind == CUT and rules.criterion == C45:
            threshold = _training_value(threshold, feature, columns)
        if count + branches > len(nodes):
            return OUT_OF_ROOM
        cells, parts = own[_run_of(feature, own, columns)], shares[:branches]
        _mark_branches(members, cells, values, row_weights, kind, threshold, branch_of, parts)
        if rules.criterion != STUMP and _largest(parts) == 1.0:
            continue
        nodes[at, KIND], nodes[at, FEATURE] = kind, feature
        nodes[at, FIRST_CHILD], nodes[at, BRANCHES], thresholds[at] = count, branches, threshold
        gaps = len(cells) > 0 and values[cells[-1] >> 32] == np.inf
        if not _deal(item_rows, row_start, row_stop, branch_of, parts, gaps, ends[0]):
            return OUT_OF_ROOM
        if not _deal(items, start, stop, branch_of, parts, gaps, ends[1]):
            return OUT_OF_ROOM
        for branch in range(branches):
            first, last = ends[0, branch], ends[0, branch + 1]
            for place in range(first, last):
                row = item_rows[0, place]
                item_weights[place] = row_weights[row] * (parts[branch] if branch_of[row] < 0 else 1.0)
            _push(frames[waiting], count, first, last, ends[1, branch], ends[1, branch + 1], depth + 1)
            count, waiting = count + 1, waiting + 1
    return count


@kernel()
def _rules(given: np.ndarray) -> Any:
    criterion, labels, depth, tries = int(given[0]), int(given[1]), int(given[6]), int(given[7])
    return Rules(criterion, labels, given[2], given[3], given[4] > 0, given[5] > 0, depth, tries)


@kernel()
def _pop(frame: np.ndarray) -> Any:
    return frame[0], frame[1], frame[2], frame[3], frame[4], frame[5]


@kernel()
def _push(
    frame: np.ndarray, at: int, row_start: int, row_stop: int, start: int, stop: int, depth: int
) -> None:
    frame[0], frame[1], frame[2], frame[3], frame[4], frame[5] = at, row_start, row_stop, start, stop, depth


@kernel()
def _enter(
    members: np.ndarray,
    weights: np.ndarray,
    counters: np.ndarray,
    rows: Any,
    local_of: np.ndarray,
    tallies: np.ndarray,
    table: np.ndarray,
    rules: Any,
) -> Any:
    """Set up `rows` for a node, numbering only the classes or labels that occur in it. Is it impure?"""
    labels, present, weight, whole = rules.labels, 0, 0.0, True
    for place, row in enumerate(members):
        rows.weights[row] = weights[place]
        weight += weights[place]
        whole = whole and weights[place] == int(weights[place])
        for hit in range(rows.starts[row], rows.starts[row + 1]):
            target = counters[hit] >> labels
            if local_of[target] < 0:
                local_of[target], present = present, present + 1
            rows.counters[hit] = local_of[target] << labels | counters[hit] & labels
    for row in members:
        for hit in range(rows.starts[row], rows.starts[row + 1]):
            local_of[counters[hit] >> labels] = -1
    width = present << labels
    total = tallies[0, :width]
    _tally(members, rows, total)
    table = table[: len(table) if whole and weight < len(table) else 0]
    packed = 0
    if len(table) and not labels and present == 2:
        for row in members:
            rows.packed[row] = int(rows.weights[row]) * (2**32 + rows.counters[row])
            packed += rows.packed[row]
    errors = 0.0 if labels else weight - _largest(total)
    for label in range(present * labels):
        errors += min(total[2 * label], weight - total[2 * label] - total[2 * label + 1])
    information = _information(total, total, 0.0, weight, labels, table)
    known, left, rest = tallies[1, :width], tallies[2, :width], tallies[3, :width]
    return Node(
        len(members), weight, information, labels, table, packed, total, known, left, rest
    ), errors >= SMALL


@kernel()
def _choose(own: np.ndarray, columns: Any, rows: Any, node: Any, rules: Any, candidates: np.ndarray) -> Any:
    """Of the splits with at least the mean gain, the first of highest gain ratio. A stump takes the gain."""
    start = found = averaged = 0
    gains = 0.0
    while start < len(own):
        feature = columns.column_of[own[start] >> 32]
        stop = _seek(own, start, columns.first_ranks[feature + 1] << 32)
        gain, merit, threshold = _best_split(own[start:stop], feature, columns, rows, node, rules)
        start = stop
        if gain >= 0:
            candidate = candidates[found]
            candidate[0], candidate[1], candidate[2], candidate[3] = feature, gain, merit, threshold
            found += 1
            gains += gain * columns.averaged[feature]
            averaged += columns.averaged[feature]
    best, best_merit, best_threshold = -1, 0.0, 0.0
    for place in range(found if averaged else 0):
        candidate = candidates[place]
        feature, gain, merit, threshold = candidate[0], candidate[1], candidate[2], candidate[3]
        if gain >= gains / averaged - 1e-3 and merit - best_merit > (
            SMALL if rules.criterion == C45 else 1e-12
        ):
            best, best_merit, best_threshold = int(feature), merit, threshold
    return best, best_threshold


@kernel()
def _choose_at_random(
    own: np.ndarray, columns: Any, rows: Any, node: Any, rules: Any, order: np.ndarray, state: int
) -> Any:
    """The best of `rules.tries` random columns, and of more while none has any gain."""
    best, best_gain, best_threshold = -1, SMALL, 0.0
    for tried in range(len(order)):
        if tried >= rules.tries and best >= 0:
            break
        for _ in range(2):  # Knuth's 64-bit generator; the shift parts the streams of neighbouring seeds
            state = (state ^ state >> 29) * 6364136223846793005 + 1442695040888963407
        drawn = tried + (state >> 32 & ROW_MASK) % (len(order) - tried)
        feature = order[drawn]
        order[drawn], order[tried] = order[tried], feature
        cells = own[_run_of(feature, own, columns)]
        if len(cells):
            gain, _, threshold = _best_split(cells, feature, columns, rows, node, rules)
            if gain > best_gain or (gain == best_gain and feature < best):
                best, best_gain, best_threshold = feature, gain, threshold
    return best, best_threshold


@kernel()
def _best_split(cells: np.ndarray, feature: int, columns: Any, rows: Any, node: Any, rules: Any) -> Any:
    """One column's best split as (gain, merit, threshold). The gain is below 0 if it has none."""
    values, levels = columns.values, columns.levels[feature]
    zeros, stop = node.size - len(cells), len(cells)
    if values[cells[-1] >> 32] == np.inf:
        stop = _seek(cells, 0, cells[-1] >> 32 << 32)
    gaps, cells = cells[stop:], cells[:stop]
    if stop == 0 and (zeros == 0 or rules.criterion != STUMP):
        return NO_SPLIT
    if node.packed and len(gaps) == 0:
        weight, information = node.weight, node.information
        node.known[0], node.known[1] = node.total[0], node.total[1]
    else:
        weight = node.weight - _tally(gaps, rows, node.rest)
        _subtract(node.total, node.rest, node.known)
        information = node.information
        if len(gaps):
            information = _information(node.known, node.known, 0.0, weight, node.labels, node.table)
    # A stump's gaps have a branch of their own, so setting them apart is part of its gain.
    apart = 0.0
    if rules.criterion == STUMP:
        apart = node.information - information
        apart -= _information(node.total, node.known, -1.0, node.weight - weight, node.labels, node.table)
    if levels > 2 or (levels and (rules.criterion == STUMP or len(gaps))):
        return _nominal_split(cells, zeros, values, weight, information, apart, rows, node, rules)

    least, gap, margin = 0.0, 0.0, 1e-12 * node.weight
    if rules.criterion == C45:
        least, gap, margin = rules.min_leaf, LEAST_GAP, SMALL * node.weight
        if levels == 0:
            share = 0.1 * weight / rules.classes
            least = least if share - least < SMALL else min(share, 25.0)
            if stop + zeros < 2 * least - SMALL:
                return NO_SPLIT
    # A numeric cut must gain something. A two-valued column counts towards the mean gain even if it does not.
    to_beat = information - margin if levels == 0 and rules.criterion != STUMP else np.inf
    if node.packed and len(gaps) == 0:
        found = _scan_two_classes(
            cells, zeros, values, rows.packed, node.packed, node.table, least, gap, to_beat, margin
        )
    else:
        found = _scan(cells, zeros, values, weight, rows, node, least, gap, to_beat, margin)
    cuts, after, left, low, high = found
    if left == 0:
        return NO_SPLIT
    threshold = (low + high) / 2
    threshold = 0.0 if levels else low if threshold == high else threshold
    if rules.criterion == STUMP:
        return 0.0, (information - after + apart) / node.weight, threshold
    if rules.criterion == RANDOM:
        if len(gaps):
            _tally_up_to(low, cells, values, rows, node)
            _subtract(node.known, node.left, node.rest)
            information = node.information
            after = _with_gaps(node.left, left, weight, node) + _with_gaps(
                node.rest, weight - left, weight, node
            )
        # Its test is `x < threshold`.
        return _gain(information - after, node), 0.0, max(low, threshold - abs(threshold) * 2e-16 - 1e-300)
    gain = _gain(information - after, node)
    if levels == 0:
        gain -= np.log2(cuts) / node.weight if rules.mdl else 0.0
        if gain < SMALL:
            return NO_SPLIT
    return (
        gain,
        _ratio(gain, _xlogx(left, node.table) + _xlogx(weight - left, node.table), weight, node),
        threshold,
    )


@kernel()
def _scan_two_classes(
    cells: np.ndarray,
    zeros: int,
    values: np.ndarray,
    packed: np.ndarray,
    total: int,
    table: np.ndarray,
    least: float,
    gap: float,
    to_beat: float,
    margin: float,
) -> Any:
    """`_scan` for two classes and whole weights, with both counts in one integer and no logarithm."""
    # Unsigned positions spare numba's test for negative ones.
    smallest = max(int(np.ceil(least - SMALL)), 1)
    first_cut, last_cut = smallest << 32, ((total >> 32) - smallest + 1) << 32
    cuts = left = best = 0
    after = low = high = 0.0
    previous, last = -np.inf, values[cells[-1] >> 32]
    place = 0
    while place < len(cells) or zeros:
        cell = cells[np.uint64(place)] if place < len(cells) else 0
        value = values[np.uint64(cell >> 32)] if place < len(cells) else np.inf
        at_zero = zeros > 0 and value > 0
        if at_zero:
            value = 0.0
        if previous + gap < value and first_cut <= left < last_cut:
            cuts += 1
            information = _of_two(left, table) + _of_two(total - left, table)
            if information < to_beat:
                to_beat, after, best, low, high = information - margin, information, left, previous, value
        previous = value
        if at_zero:
            zeros, left = 0, total
            for later in cells[place:]:
                left -= packed[np.uint32(later)]
        elif value == last and zeros == 0:
            break
        else:
            left += packed[np.uint32(cell)]
            place += 1
    return cuts, after, float(best >> 32), low, high


@kernel()
def _of_two(packed: int, table: np.ndarray) -> float:
    weight, yes = np.uint64(packed >> 32), np.uint64(packed & ROW_MASK)
    return table[weight] - table[yes] - table[weight - yes]


@kernel()
def _scan(
    cells: np.ndarray,
    zeros: int,
    values: np.ndarray,
    weight: float,
    rows: Any,
    node: Any,
    least: float,
    gap: float,
    to_beat: float,
    margin: float,
) -> Any:
    """The number of admissible cuts, and the best one's information, left weight and neighbouring values."""
    table, known, tally = node.table, node.known, node.left
    tally[:] = 0.0
    cuts = place = 0
    left = best = after = low = high = 0.0
    # With classes, the sum of x log x over both sides' counters is kept up to date row by row.
    terms, stale = 0.0, True
    previous, last = -np.inf, values[cells[-1] >> 32]
    while place < len(cells) or zeros:
        value = values[cells[place] >> 32] if place < len(cells) else np.inf
        at_zero = zeros > 0 and value > 0
        if at_zero:
            value = 0.0
        if previous + gap < value and left > 0 and min(left, weight - left) > least - SMALL:
            cuts += 1
            if node.labels:
                information = _information(tally, tally, 0.0, left, 1, table)
                information += _information(known, tally, -1.0, weight - left, 1, table)
            else:
                if stale:
                    terms, stale = 0.0, False
                    for counter in range(len(tally)):
                        terms += _xlogx(tally[counter], table) + _xlogx(
                            known[counter] - tally[counter], table
                        )
                information = _xlogx(left, table) + _xlogx(weight - left, table) - terms
            if information < to_beat:
                to_beat, after, best, low, high = information - margin, information, left, previous, value
        previous = value
        if at_zero:
            zeros, left, stale = 0, weight - _tally(cells[place:], rows, node.rest), True
            _subtract(known, node.rest, tally)
        elif value == last and zeros == 0:
            break
        else:
            row = cells[place] & ROW_MASK
            moved = rows.weights[row]
            for counter in rows.counters[rows.starts[row] : rows.starts[row + 1]]:
                near, far = tally[counter], known[counter] - tally[counter]
                tally[counter] = near + moved
                if not stale:
                    terms += _xlogx(near + moved, table) - _xlogx(near, table)
                    terms += _xlogx(far - moved, table) - _xlogx(far, table)
            left, place = left + moved, place + 1
    return cuts, after, best, low, high


@kernel()
def _nominal_split(
    cells: np.ndarray,
    zeros: int,
    values: np.ndarray,
    weight: float,
    information: float,
    apart: float,
    rows: Any,
    node: Any,
    rules: Any,
) -> Any:
    """A branch per value or, under `rules.binary`, the best value against the rest."""
    table, tally, least = node.table, node.left, rules.min_leaf - SMALL
    best = NO_SPLIT
    after = spread = 0.0
    start = large = 0
    while zeros or start < len(cells):
        if zeros:
            zeros, value, size = 0, 0.0, weight - _tally(cells, rows, node.rest)
            _subtract(node.known, node.rest, tally)
        else:
            rank = cells[start] >> 32
            stop = _seek(cells, start, (rank + 1) << 32)
            value, size, start = values[rank], _tally(cells[start:stop], rows, tally), stop
        if rules.criterion == RANDOM:
            after += _with_gaps(tally, size, weight, node)
            continue
        inside = _information(tally, tally, 0.0, size, node.labels, table)
        after, spread, large = after + inside, spread + _xlogx(size, table), large + (size > least)
        if rules.binary and min(size, weight - size) > least:
            gained = (
                information
                - inside
                - _information(node.known, tally, -1.0, weight - size, node.labels, table)
            )
            if rules.criterion == STUMP:
                gain, merit, margin = 0.0, (gained + apart) / node.weight, 1e-12
            else:
                gain, margin = _gain(gained, node), SMALL
                merit = _ratio(gain, _xlogx(size, table) + _xlogx(weight - size, table), weight, node)
            if merit - best[1] > margin:
                best = gain, merit, value
            elif best[0] < 0:
                best = 0.0, 0.0, value
    if rules.criterion == RANDOM:
        return _gain(node.information - after, node), 0.0, 0.0
    if rules.binary or large < 2:
        return best
    gain = _gain(information - after, node)
    return gain, _ratio(gain, spread, weight, node), 0.0


@kernel()
def _gain(information: float, node: Any) -> float:
    return information / node.weight if information >= SMALL else 0.0


@kernel()
def _ratio(gain: float, spread: float, known: float, node: Any) -> float:
    """`spread` is the sum of x log x over the branches' weights. The gaps count as one branch more."""
    split = _xlogx(node.weight, node.table) - spread - _xlogx(node.weight - known, node.table)
    return gain * node.weight / split if split >= SMALL else 0.0


@kernel()
def _with_gaps(tally: np.ndarray, size: float, known: float, node: Any) -> float:
    """A branch's information once it has its share of the rows whose value is missing."""
    table = node.table[: len(node.table) if known == node.weight else 0]
    information = _xlogx(size if known == node.weight else size * node.weight / known, table)
    for counter in range(len(tally)):
        information -= _xlogx(
            tally[counter] + size / known * (node.total[counter] - node.known[counter]), table
        )
    return information


@kernel()
def _information(
    tally: np.ndarray, other: np.ndarray, times: float, weight: float, labels: int, table: np.ndarray
) -> float:
    """Of `tally + times * other`. For labels it is the sum of each one's, over the rows that have it."""
    if not labels:
        information = _xlogx(weight, table)
        for counter in range(len(tally)):
            information -= _xlogx(tally[counter] + times * other[counter], table)
        return information
    information = 0.0
    for counter in range(0, len(tally), 2):
        yes = tally[counter] + times * other[counter]
        if yes > 0:
            known = weight - tally[counter + 1] - times * other[counter + 1]
            information += _xlogx(known, table) - _xlogx(yes, table) - _xlogx(known - yes, table)
    return information


@kernel()
def _xlogx(weight: float, table: np.ndarray) -> float:
    if len(table):
        return table[np.uint64(int(weight))]
    return weight * np.log2(weight) if weight >= SMALL else 0.0


@kernel()
def _tally(cells: np.ndarray, rows: Any, tally: np.ndarray) -> float:
    """Count these entries' rows afresh, and return their weight."""
    tally[:] = 0.0
    weight = 0.0
    for cell in cells:
        row = cell & ROW_MASK
        weight += rows.weights[row]
        for hit in range(rows.starts[row], rows.starts[row + 1]):
            tally[np.uint32(rows.counters[np.uint64(hit)])] += rows.weights[row]
    return weight


@kernel()
def _tally_up_to(low: float, cells: np.ndarray, values: np.ndarray, rows: Any, node: Any) -> None:
    """Count the known rows of at most this value into `node.left`."""
    stop = 0
    while stop < len(cells) and values[cells[stop] >> 32] <= low:
        stop += 1
    if low < 0:
        _tally(cells[:stop], rows, node.left)
    else:
        _tally(cells[stop:], rows, node.rest)
        _subtract(node.known, node.rest, node.left)


@kernel()
def _largest(weights: np.ndarray) -> float:
    largest = 0.0
    for weight in weights:
        largest = max(largest, weight)
    return largest


@kernel()
def _subtract(whole: np.ndarray, part: np.ndarray, out: np.ndarray) -> None:
    for counter in range(len(out)):
        out[counter] = whole[counter] - part[counter]


@kernel()
def _seek(entries: np.ndarray, start: int, bound: int) -> int:
    """The first position from `start` whose entry reaches `bound`. It is quick when that is near."""
    step = 1
    while start + step <= len(entries) and entries[np.uint64(start + step - 1)] < bound:
        start, step = start + step, 2 * step
    while step > 1:
        step >>= 1
        if start + step <= len(entries):
            start += step * (entries[np.uint64(start + step - 1)] < bound)
    return start


@kernel()
def _run_of(feature: int, entries: np.ndarray, columns: Any) -> slice:
    start = _seek(entries, 0, columns.first_ranks[feature] << 32)
    return slice(start, _seek(entries, start, columns.first_ranks[feature + 1] << 32))


@kernel()
def _training_value(midpoint: float, feature: int, columns: Any) -> float:
    """The largest value in all the training rows that is not above the midpoint."""
    cells, values = columns.entries[_run_of(feature, columns.entries, columns)], columns.values
    stop, end = 0, len(cells)
    while stop < end:
        middle = (stop + end) // 2
        stop, end = (middle + 1, end) if values[cells[middle] >> 32] - midpoint < SMALL else (stop, middle)
    rank = cells[max(stop - 1, 0)] >> 32
    if stop == 0 or (len(cells) < columns.rows and values[rank] < 0 and midpoint > -SMALL):
        return 0.0
    if rank == columns.first_ranks[feature] or values[rank] - values[rank - 1] > SMALL:
        return values[rank]
    # Values within SMALL count as equal, so going through the rows in order keeps the first of them.
    start = stop - 1
    while start and values[cells[start] >> 32] - values[cells[start - 1] >> 32] <= SMALL:
        start -= 1
    kept, kept_row = -np.inf, -1
    while True:
        following, following_row = kept, ROW_MASK
        for cell in cells[start:stop]:
            if kept_row < cell & ROW_MASK < following_row and values[cell >> 32] - kept > SMALL:
                following, following_row = values[cell >> 32], cell & ROW_MASK
        if following_row == ROW_MASK:
            return kept
        kept, kept_row = following, following_row


@kernel()
def _mark_branches(
    members: np.ndarray,
    cells: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    kind: int,
    threshold: float,
    branch_of: np.ndarray,
    shares: np.ndarray,
) -> None:
    """Give each row its branch, or -1 for a missing value, and each branch its share of the known weight."""
    for row in members:
        branch_of[row] = _branch(0.0, kind, threshold)
    for cell in cells:
        value = values[cell >> 32]
        branch_of[cell & ROW_MASK] = -1 if value == np.inf else _branch(value, kind, threshold)
    shares[:] = 0.0
    known = 0.0
    for row in members:
        if branch_of[row] >= 0:
            shares[branch_of[row]] += weights[row]
            known += weights[row]
    for branch in range(len(shares)):
        shares[branch] /= known


@kernel()
def _branch(value: float, kind: int, threshold: float) -> int:
    return (
        int(value > threshold) if kind == CUT else int(value != threshold) if kind == EQUALS else int(value)
    )


@kernel()
def _deal(
    room: np.ndarray,
    start: int,
    stop: int,
    branch_of: np.ndarray,
    shares: np.ndarray,
    gaps: bool,
    ends: np.ndarray,
) -> bool:
    """Replace the topmost run of `room[0]` by one run per branch, whose bounds go to `ends`, if they fit."""
    run, spare, branches = room[0, start:], room[1], len(shares)
    ends[: branches + 1] = 0
    if branches == 2 and not gaps:
        left = right = np.uint64(0)
        for place in range(stop - start):
            item = run[np.uint64(place)]
            branch = np.uint64(branch_of[np.uint32(item)])
            run[left] = spare[right] = item
            left, right = left + (np.uint64(1) - branch), right + branch
        ends[1], ends[2] = left, stop - start
        run, spare = run[int(left) :], spare[: int(right)]
    else:
        missing = 0
        for item in run[: stop - start]:
            branch = branch_of[item & ROW_MASK]
            missing += branch < 0
            ends[branch + 1] += 1
        filled = ends[0] = 0
        for branch in range(branches):
            ends[branch + 1], filled = filled, filled + ends[branch + 1] + missing * (shares[branch] > SMALL)
        if filled > len(run):
            return False
        for item in run[: stop - start]:
            own = branch_of[item & ROW_MASK]
            for branch in range(max(own, 0), branches if own < 0 else own + 1):
                if own >= 0 or shares[branch] > SMALL:
                    spare[ends[branch + 1]] = item
                    ends[branch + 1] += 1
        spare = spare[:filled]
    for place in range(len(spare)):
        run[np.uint64(place)] = spare[np.uint64(place)]
    for branch in range(branches + 1):
        ends[branch] += start
    return True
