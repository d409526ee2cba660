"""Monte Carlo studies: scenes, scores and what the report concludes from them."""
