"""`auto`: candidates, their search, their blend and the rule that decides."""
