"""MEKA's classifiers: mlc's methods with MEKA's options, orders and random draws."""
