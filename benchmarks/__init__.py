"""Speed, memory and score beside the peers, as ratios within one run."""
