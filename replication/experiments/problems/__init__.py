"""What runs inside a worker: the kinds of problem behind one interface, budgets, and the measures of an answer."""
