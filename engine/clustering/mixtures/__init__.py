"""Finite mixtures, of normal densities or of latent classes, all fitted by one EM loop."""
