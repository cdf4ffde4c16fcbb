"""The pipeline runs the engine over the partitions of a fleet, in threads or on a cluster.

Data moves one way. `ingesting` reads files into partitions, `preparing` validates and cuts them,
`training` learns a model from the trips, `scoring` judges them, and `reporting` writes the results.
One-shot jobs hand each step's result to the next, and `stages` keeps the trips in a folder for DVC.
"""
