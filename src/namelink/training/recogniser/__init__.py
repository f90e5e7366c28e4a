"""Training of the recogniser's semi-Markov CRF."""
