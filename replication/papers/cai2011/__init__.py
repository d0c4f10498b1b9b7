"""Cai, He, Han and Huang (2011): clustering by graph-regularised NMF."""
