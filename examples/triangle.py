"""A label of your own."""

from sigdoa.learning.labels import Label


class Triangle(Label):
    width: float  # degrees

    def target(self, grid, angles):
        """[G] and [batch, K] degrees -> [batch, G]."""
        return (1 - (grid - angles.unsqueeze(-1)).abs().amin(-2) / self.width).clamp(min=0)
