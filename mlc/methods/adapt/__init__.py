"""Algorithm adaptations: learners that take all the labels themselves."""
