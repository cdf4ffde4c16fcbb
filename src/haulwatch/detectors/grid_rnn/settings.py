"""This is the `grid_rnn` section of the params."""

from typing import Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from haulwatch.detectors.protocol import DetectorParams


class GridRnnParams(DetectorParams):
    """A classifier of routes as sequences of grid cells. It uses labels where there are any."""

    weight: PositiveFloat = 0.1
    """It may raise this multiple of the usual share of false alarms."""
    min_score: PositiveFloat = 1e6
    """A finding needs these odds that the route is anomalous, as networks are overconfident."""
    variant: Literal["lstm", "gru", "attention"] = "attention"
    """These are the paper's three networks. Only attention can point to a stretch by itself."""
    cell_m: PositiveFloat = 100
    """A cell is at least this wide."""
    cells_per_trip: int = Field(48, ge=4)
    """On a long lane, cells grow until a typical trip crosses about this many."""
    width: PositiveInt = 24
    """The embedding and the recurrent layers have this width. The paper's is 64."""
    layers: PositiveInt = 1
    """The network has this many recurrent layers. The paper stacks five."""
    dropout: float = Field(0.5, ge=0, lt=1)
    """Dropout applies to the embedding, and between layers."""
    negatives: PositiveInt = 5
    """Each anomalous route adds this many negative samples, up to one for two normal routes."""
    folds: int = Field(3, ge=2)
    """This many networks are trained, and each leaves out a part of the history."""
    learning_rate: PositiveFloat = 0.005
    """This is the highest learning rate of Adam."""
    weight_decay: NonNegativeFloat = 0.01
    """This is the weight decay of Adam."""
    max_epochs: PositiveInt = 8
    """Each network trains for at most this many epochs."""
    max_steps: PositiveInt = 200
    """It also stops after this many batches."""
    max_trips: PositiveInt = 1500
    """Training samples this many normal trips, so that it does not grow with the fleet."""
