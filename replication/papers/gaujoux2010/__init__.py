"""Gaujoux and Seoighe (2010): the seeded comparison in the vignette of R's NMF package."""
