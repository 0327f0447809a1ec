"""The columns of the two arrays that hold a tree's nodes."""

# The integer columns. START and STOP are a node's run in the leaves' scores; MAJORITY is its commonest class.
KIND, FEATURE, FIRST_CHILD, BRANCHES, START, STOP, MAJORITY = range(7)
# The kinds. A two-way split with a third branch sends gaps there.
LEAF, CUT, EQUALS, MULTIWAY = range(4)
# The real columns. SHARE is of its parent's known weight, and FLOOR is added to every score.
THRESHOLD, SHARE, WEIGHT, ERRORS, FLOOR = range(5)

OUT_OF_ROOM = -1  # what a loop returns if its arrays are too short
SMALL = 1e-6  # C4.5's comparisons allow this much
